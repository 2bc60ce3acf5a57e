"""What a study keeps for its report, apart from the page itself."""
