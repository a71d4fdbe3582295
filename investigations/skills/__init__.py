"""Skills: what a team knows about one kind of trouble, as SKILL.md files."""
