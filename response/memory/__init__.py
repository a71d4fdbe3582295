"""Memory's work: learning from incidents, onboarding sources, and Explore."""
