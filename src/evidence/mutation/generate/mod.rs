//! From a file to its mutants.

mod arid;
mod grammar;
mod rust;
mod rust_values;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use sha2::{Digest, Sha256};

use super::mutant::{Mutant, SourceFile};
use crate::facts::Language;
use arid::Arid;
pub use rust::parse as parse_rust;

/// Deeper syntax is generated or hostile, and would exhaust the stack.
const MAX_DEPTH: usize = 120;

/// The mutants that touch any of `lines`, in order of position, or why the file cannot be mutated.
pub fn mutants(file: &Rc<SourceFile>, lines: &BTreeSet<u32>, skip_calls: &[String]) -> Result<Vec<Mutant>, String> {
    if arid::is_generated(&file.text) {
        return Ok(Vec::new());
    }
    let tree = crate::facts::language::parse(&file.path, &file.text).ok_or("it cannot be parsed")?;
    if depth(&tree) > MAX_DEPTH {
        return Err(format!("its syntax is nested more than {MAX_DEPTH} deep"));
    }
    let arid = Arid { skip_calls };
    let mut mutants = match file.language {
        Language::Rust => rust::mutants(file, &arid)?,
        _ => syntax::mutants(file, &tree, &arid),
    };
    mutants.sort_by_key(|mutant| mutant.span.start);
    name(&mut mutants);
    mutants.retain(|it| lines.range(it.line()..=file.line_of(it.span.end)).next().is_some());
    Ok(mutants)
}

/// Gives ids that hold no position, so that they pair an unchanged function's mutants across two trees.
fn name(mutants: &mut [Mutant]) {
    let mut occurrences: HashMap<String, usize> = HashMap::new();
    for mutant in mutants {
        let key = [&mutant.file.path, &mutant.function, mutant.original(), &mutant.replacement].join("\0");
        let occurrence = occurrences.entry(key.clone()).or_default();
        *occurrence += 1;
        mutant.id = hex::encode(Sha256::digest(format!("{key}\0{occurrence}"))).chars().take(12).collect();
    }
}

fn depth(tree: &tree_sitter::Tree) -> usize {
    let (mut cursor, mut depth, mut deepest) = (tree.walk(), 0, 0);
    loop {
        if cursor.goto_first_child() {
            depth += 1;
            deepest = deepest.max(depth);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return deepest;
            }
            depth -= 1;
        }
    }
}
