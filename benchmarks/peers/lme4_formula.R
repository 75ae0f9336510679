# A pooled formula fitted with lme4, which finds the peak and draws nothing: a baseline to time against.
# usage: Rscript lme4_formula.R TABLE.csv FORMULA      (Debian: r-cran-lme4)
suppressMessages(library(lme4))
words <- commandArgs(trailingOnly = TRUE)
print(summary(lmer(as.formula(words[2]), data = read.csv(words[1]))))
