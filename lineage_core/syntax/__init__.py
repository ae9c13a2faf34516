"""SQL text to small typed nodes. The only code that imports antlr4."""
