"""What ANOVA and regression share: g-prior linear models over a space of terms."""
