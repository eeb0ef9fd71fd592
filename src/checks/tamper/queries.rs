//! The repository's own rules: tree-sitter queries that must not gain or lose matches.

use crate::change::Side;
use crate::checks::Context;
use crate::config::tamper::LanguageName;
use crate::config::tamper::{Direction, QueryRule};
use crate::facts::syntax::Map;
use crate::facts::{Language, language};
use crate::model::{Rule, Suspicion};
use tree_sitter::{Query, QueryCursor, StreamingIterator};

struct Match {
    path: String,
    line: u32,
    text: String,
}

/// Fails with the reason if a query cannot be compiled.
pub fn check(context: &Context<'_>, found: &mut Vec<Suspicion>) -> Result<(), String> {
    for rule in &context.policy.tamper.queries {
        let (old, new) = (matches(context, rule, Side::Old)?, matches(context, rule, Side::New)?);
        let (more, fewer) = if rule.must_not == Direction::Gain { (new, old) } else { (old, new) };
        let excess = more.len().saturating_sub(fewer.len());
        // Matches that only moved, even to another file, are not the ones to show.
        let key = |it: &Match| it.text.split_whitespace().collect::<String>();
        let mut kept: Map<String, usize> = Map::default();
        fewer.iter().for_each(|it| *kept.entry(key(it)).or_default() += 1);
        let unmatched = more
            .into_iter()
            .filter(|it| kept.get_mut(&key(it)).filter(|count| **count > 0).map(|count| *count -= 1).is_none());
        for Match { path, line, text } in unmatched.take(excess) {
            let verb = if rule.must_not == Direction::Gain { "adds" } else { "removes" };
            let suspicion = Rule::QueryViolated
                .suspicion(path, format!("the change {verb} a match of the rule `{}`", rule.name))
                .symbol(&rule.name);
            let suspicion = if rule.must_not == Direction::Gain {
                suspicion.line(line).after(text)
            } else {
                suspicion.before(text)
            };
            found.push(rule.message.iter().fold(suspicion, |suspicion, message| suspicion.remedy(message)));
        }
    }
    Ok(())
}

fn matches(context: &Context<'_>, rule: &QueryRule, side: Side) -> Result<Vec<Match>, String> {
    let (mut found, mut compiled) = (Vec::new(), Map::<tree_sitter::Language, Query>::default());
    for file in &context.change.files {
        let is_wanted = |path: &&str| {
            Language::of(path) == Some(rule.language.into())
                && rule.paths.as_ref().is_none_or(|globs| globs.matches(path))
        };
        let text = if side == Side::Old { file.old_text() } else { file.new_text() };
        let Some(path) = file.path_on(side).filter(is_wanted) else { continue };
        let Some((grammar, tree)) = language::grammar(path).zip(language::parse(path, text)) else { continue };
        if !compiled.contains_key(&grammar) {
            let query = Query::new(&grammar, &rule.query).map_err(|error| {
                format!("the policy's query `{}` is not valid for {path}: {error}; correct it on the base", rule.name)
            })?;
            compiled.insert(grammar.clone(), query);
        }
        let mut cursor = QueryCursor::new();
        let mut all = cursor.matches(&compiled[&grammar], tree.root_node(), text.as_bytes());
        while let Some(hit) = all.next() {
            let Some(node) =
                hit.captures().iter().map(|capture| capture.node).max_by_key(|node| node.byte_range().len())
            else {
                return Err(format!(
                    "the policy's query `{}` captures nothing; add `@match` to it on the base",
                    rule.name
                ));
            };
            let source = text.get(node.byte_range()).unwrap_or_default().chars().take(500).collect();
            found.push(Match { path: path.to_owned(), line: node.start_position().row as u32 + 1, text: source });
        }
    }
    Ok(found)
}

impl From<LanguageName> for Language {
    fn from(name: LanguageName) -> Self {
        match name {
            LanguageName::Python => Self::Python,
            LanguageName::JavaScript => Self::JavaScript,
            LanguageName::Rust => Self::Rust,
            LanguageName::Go => Self::Go,
            LanguageName::Java => Self::Java,
        }
    }
}
