"""What each term of a formula does to y: marginal means, contrasts, slopes and tests."""
