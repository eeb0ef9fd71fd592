//! Pure functions from findings and the results of runs to the final findings.

pub static RULES: &[&crate::rule::Rule] = &[];
