from bayeswork.cli import main

main()
