"""The learners. They decide from counts, and leave the counting to the database."""
