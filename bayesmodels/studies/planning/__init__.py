"""What a planned study will show, given the statistic that its test rests on."""
