//! Options for mutation sampling.

#[derive(Debug, Clone, Default, clap::Args)]
pub struct MutationOptions {
    /// Block when the tests detect less than this percentage of the mutants
    #[arg(long, value_name = "N")]
    pub min_mutation_score: Option<f64>,
}
