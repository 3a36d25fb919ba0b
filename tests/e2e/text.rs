//! Users' text in reports and dumps, and files that are too large.
