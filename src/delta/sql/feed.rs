//! `APPLY CHANGES INTO` and `AUTO CDC INTO`.

use super::lexer::{Kind, reads, token_at, tokens};
use super::parser::Parser;
use super::query::flow;
use super::select::{Tokens, after, between, find_outermost, outermost, split};
use crate::delta::feed::Feed;
use crate::delta::flow::Session;
use crate::delta::merge::Expr;

const KEYS: &[&str] = &["keys", "("];
const DELETE: &[&str] = &["apply", "as", "delete", "when"];
const TRUNCATE: &[&str] = &["apply", "as", "truncate", "when"];
const SEQUENCE: &[&str] = &["sequence", "by"];
const COLUMNS: &[&str] = &["columns"];
const STORED: &[&str] = &["stored", "as", "scd", "type"];
/// These bear on what is written, and no rule looks into them.
const OTHER_CLAUSES: &[&[&str]] = &[&["where"], &["ignore", "null", "updates"], &["track", "history"]];

impl<'a> Parser<'a> {
    pub fn feed(&mut self, session: &mut Session) -> Option<Feed> {
        if !self.peek().is_any(&["apply", "auto", "create"]) {
            return None;
        }
        let start = find_outermost(self.tokens, &["apply", "changes", "into"])
            .or_else(|| find_outermost(self.tokens, &["auto", "cdc", "into"]))?;
        self.next = start + 3;
        let target = session.qualify(self.table_name()?);
        let (rest, code) = (self.rest(), self.code_from(start));
        let openings = [&[KEYS, DELETE, TRUNCATE, SEQUENCE, COLUMNS, STORED], OTHER_CLAUSES].concat();
        let opens_clause = |index: &usize| {
            !token_at(rest, index.wrapping_sub(1)).is(".") && openings.iter().any(|words| reads(rest, *index, words))
        };
        let starts: Vec<usize> = outermost(rest).into_iter().filter(opens_clause).chain([rest.len()]).collect();
        let clause = |words: &[&str]| {
            let pair = starts.windows(2).find(|pair| reads(rest, pair[0], words))?;
            Some(between(rest, pair[0] + words.len(), pair[1]))
        };
        let select_all = tokens("SELECT *");
        let mut source = flow(&[&select_all, between(rest, 0, *starts.first()?)].concat(), session);
        for option in OTHER_CLAUSES.iter().filter_map(|words| clause(words)) {
            source.restrict(flow(option, session).meaning);
        }
        let expression = |tokens| Self::new(self.source, tokens).expression_or_hole();
        let listed = clause(COLUMNS).unwrap_or_default();
        let is_star = reads(listed, 0, &["*"]);
        Some(Feed {
            code,
            target,
            source,
            keys: clause(KEYS).map(|keys| self.listed(keys)).unwrap_or_default(),
            sequence: clause(SEQUENCE).filter(|tokens| !tokens.is_empty()).map(expression),
            reads_snapshots: find_outermost(rest, &["from", "snapshot"]).is_some(),
            deletions: [DELETE, TRUNCATE].into_iter().filter_map(clause).map(expression).collect(),
            columns: if is_star { Vec::new() } else { self.listed(listed) },
            except: if is_star { self.listed(after(listed, 2)) } else { Vec::new() },
            keeps_history: clause(STORED).is_some_and(|kind| !reads(kind, 0, &["1"])),
            is_partial: after(rest, *starts.first()?).iter().any(|token| token.kind == Kind::Hole),
        })
    }

    /// The items of a list, with or without its brackets.
    fn listed(&self, tokens: Tokens<'a>) -> Vec<Expr> {
        let tokens = after(tokens, usize::from(reads(tokens, 0, &["("])));
        let end = tokens.iter().position(|token| token.is(")")).unwrap_or(tokens.len());
        let items = split(between(tokens, 0, end), ",").into_iter().filter(|item| !item.is_empty());
        items.map(|item| Self::new(self.source, item).expression_or_hole()).collect()
    }
}
