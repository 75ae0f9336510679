# A pooled formula fitted with lme4, which finds the peak and draws nothing: a baseline to time against.
# usage: Rscript lme4_formula.R TABLE.csv FORMULA [FAMILY]      (Debian: r-cran-lme4)
suppressMessages(library(lme4))
words <- c(commandArgs(trailingOnly = TRUE), "gaussian")
formula <- as.formula(words[2])
table <- read.csv(words[1], stringsAsFactors = TRUE)
print(summary(if (words[3] == "gaussian") lmer(formula, table) else glmer(formula, table, words[3])))
