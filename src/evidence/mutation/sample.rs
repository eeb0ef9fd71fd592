//! Chooses the mutants that are worth a reviewer's attention.

use std::collections::HashMap;
use std::hash::Hash;

use sha2::{Digest, Sha256};

use super::mutant::{Mutant, Switch};
use crate::model::mutation::Shard;

/// Up to `limit` mutants: one from each function in turn, and from each of its lines before any line gives two.
/// Those that need a build of their own come last. The choice depends on the mutants alone.
pub fn sample(mut mutants: Vec<Mutant>, limit: usize) -> Vec<Mutant> {
    let seed = mutants.iter().fold(Sha256::new(), |hash, mutant| hash.chain_update(&mutant.id));
    mutants.sort_by_cached_key(|mutant| seed.clone().chain_update(&mutant.id).finalize().to_vec());
    mutants = take_turns(mutants, |mutant| (mutant.file.path.clone(), mutant.line()));
    mutants = take_turns(mutants, |mutant| (mutant.file.path.clone(), mutant.function.clone()));
    mutants.sort_by_key(|mutant| matches!(mutant.switch, Switch::None | Switch::Unviable));
    mutants.truncate(limit);
    mutants
}

pub fn shard(mutants: Vec<Mutant>, shard: Option<Shard>) -> Vec<Mutant> {
    let Some(Shard { index, count }) = shard else { return mutants };
    mutants.into_iter().skip(index - 1).step_by(count).collect()
}

/// Reorders so that every group's first comes before any group's second, and so on.
fn take_turns<K: Hash + Eq>(mutants: Vec<Mutant>, group: impl Fn(&Mutant) -> K) -> Vec<Mutant> {
    let mut turns: HashMap<K, usize> = HashMap::new();
    let with_turn = |mutant| (*turns.entry(group(&mutant)).and_modify(|turn| *turn += 1).or_default(), mutant);
    let mut ranked: Vec<(usize, Mutant)> = mutants.into_iter().map(with_turn).collect();
    ranked.sort_by_key(|(turn, _)| *turn);
    ranked.into_iter().map(|(_, mutant)| mutant).collect()
}
