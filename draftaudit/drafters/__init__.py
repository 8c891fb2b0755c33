"""The DSpark and FlashMap drafters, and what puts them under audit."""
