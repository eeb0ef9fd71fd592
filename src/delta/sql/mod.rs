//! Spark SQL: splitting a script into statements, and reading each.

mod action;
mod columns;
mod definition;
mod expression;
mod feed;
mod functions;
mod header;
pub mod lexer;
mod operand;
mod parser;
mod query;
mod scope;
pub mod select;
mod source_syntax;
mod statement;
mod types;
mod write;

use super::MAX_STATEMENT_TOKENS;
use super::dialect::Clues;
use super::document::{Limit, Reader};
use super::flow::{Flow, Session};
use super::merge::{Api, Code, Expr, Merge};
use super::problem::{Fault, Problem, Scope};
use super::text::{Text, mentions};
pub use functions::{AGGREGATES, CLOCKS, GENERATORS};
use lexer::{Kind, Token, find, reads, token_at};
use parser::{Parser, Source, Why};

/// How sure it is that a text is meant to run as it stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Script,
    /// A string that was not seen to reach an engine. It may be prose, or a part of a statement.
    Candidate,
}

/// Reads every statement. Gives the rows of the last one if that is a query, and the clues with the script's own.
pub fn read(text: &Text, clues: Clues, standing: Standing, reader: &mut Reader) -> (Option<Flow>, Clues) {
    let tokens = lexer::tokens(text.as_str());
    let source = Source::new(text);
    let clues = clues.with_markers(text.as_str(), &tokens);
    let mut rows = None;
    let script = Script { source: &source, clues, standing };
    let mut follows_merge = false;
    for statement in tokens.split(|token| token.is(";")) {
        let merges = reader.document.merges.len();
        if follows_merge && standing == Standing::Script && merge_starts(statement).is_empty() {
            script.stranded_clause(statement, reader);
        }
        if !statement.is_empty() {
            rows = script.statement(statement, reader);
        }
        follows_merge = reader.document.merges.len() > merges;
    }
    (rows, clues)
}

/// Reads a text that is one MERGE, and leaves it to the caller to keep.
pub fn merge(text: &Text, reader: &mut Reader) -> Option<Merge> {
    let parsed = Parser::new(&Source::new(text), &lexer::tokens(text.as_str())).merge(&mut reader.session);
    parsed.inspect_err(|_| reader.exceed(Limit::Depth, text.host(0))).ok()
}

/// What a piece of a query, such as a DataFrame's filter, reads and does.
pub fn fragment(text: &str) -> Flow {
    let tokens = lexer::tokens(text);
    let rows = query::with_ctes(&tokens, &mut Session::default(), 0, |tokens, session| query::scan(tokens, session));
    Flow { is_filtered: false, ..rows }
}

/// The rows that a select list gives of others.
pub fn selection(list: &str, rows: Flow) -> Flow {
    let mut session = Session { views: [("input".to_owned(), rows)].into(), ..Session::default() };
    query::flow(&lexer::tokens(&format!("SELECT {list}\nFROM input")), &mut session)
}

/// A condition or a value that is not checked, and only compared.
pub fn expression(text: &Text) -> Expr {
    Parser::new(&Source::new(text), &lexer::tokens(text.as_str())).expression_or_hole()
}

/// What a string that is given to a builder must hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Argument {
    Condition,
    Column,
    Value,
}

pub fn argument(text: &Text, role: Argument, api: Api, reader: &mut Reader) -> Result<Expr, Box<Problem>> {
    let mut tokens = lexer::tokens(text.as_str());
    let source = Source::new(text);
    for token in
        tokens.iter_mut().filter(|it| api == Api::DeltaRs && it.kind == Kind::String && it.text.starts_with('"'))
    {
        token.kind = Kind::Quoted;
    }
    // Spark takes a name after an expression as its alias, and ignores it.
    let has_alias = matches!(tokens.as_slice(), [.., _, word, _] if word.is("as"));
    tokens.truncate(tokens.len() - if has_alias { 2 } else { 0 });
    let mut parser = Parser::new(&source, &tokens);
    if let Some(problem) = parser.unclosed_token() {
        return Err(Box::new(problem));
    }
    let (parsed, fault, place) = match role {
        Argument::Condition => {
            (parser.condition("the condition", Parser::is_done), Fault::BrokenCondition, "the condition")
        }
        Argument::Column => (parser.column(), Fault::StrayInSet, "the column's name"),
        Argument::Value => (parser.expression(), Fault::StrayInSet, "the value"),
    };
    let is_aliased = role == Argument::Value && parser.next + 1 == tokens.len() && parser.peek().is_name();
    let ended = |expr| if parser.is_done() || is_aliased { Ok(expr) } else { parser.stop(Why::Expected("to end")) };
    parsed.and_then(ended).map_err(|stop| {
        if matches!(stop.why, Why::TooDeep) {
            reader.exceed(Limit::Depth, text.host(0));
        }
        Box::new(parser.explain(stop, fault, place))
    })
}

struct Script<'a> {
    source: &'a Source<'a>,
    clues: Clues,
    standing: Standing,
}

impl Script<'_> {
    fn statement(&self, tokens: &[Token<'_>], reader: &mut Reader) -> Option<Flow> {
        let starts = merge_starts(tokens);
        let code = self.source.code(tokens);
        if let Some(last) = tokens.last().filter(|it| it.kind == Kind::Unclosed && starts.is_empty())
            && mentions(last.text, "merge into")
            && self.standing == Standing::Script
        {
            let at = self.source.text.host(last.start);
            reader.unread(at, self.clues, "a quote or a comment that is never closed hides a MERGE");
        }
        if self.standing == Standing::Script {
            for string in tokens.iter().filter(|token| token.kind == Kind::String) {
                reader.sight_merges(&self.source.text.part(string.start + 1..string.end()), self.clues);
            }
        }
        if starts.is_empty() {
            return self.other(tokens, code, reader);
        }
        if tokens.len() > MAX_STATEMENT_TOKENS {
            reader.exceed(Limit::Size, code.at);
            return None;
        }
        let mut begin = 0;
        for (number, &start) in starts.iter().enumerate() {
            let end = starts.get(number + 1).copied().unwrap_or(tokens.len());
            let with = (begin..start).find(|&index| is_with_list(tokens, index)).unwrap_or(start);
            let mut session = std::mem::take(&mut reader.session);
            let parsed = query::with_ctes(tokens.get(with..start)?, &mut session, 0, |_, session| {
                Parser::new(self.source, tokens.get(start..end).unwrap_or_default()).merge(session)
            });
            reader.session = session;
            match parsed {
                Ok(mut merge) => {
                    if end < tokens.len() && token_at(tokens, end - 1).kind != Kind::Hole {
                        let parser = Parser::new(self.source, tokens);
                        merge.problems.push(parser.syntax_error(
                            Fault::Header,
                            end,
                            "no `;` ends the statement before this MERGE",
                        ));
                    }
                    self.keep(merge, tokens.get(start..end)?, reader);
                }
                Err(statement::TooDeep) => reader.exceed(Limit::Depth, code.at),
            }
            begin = end;
        }
        None
    }

    /// Blames the MERGE before these tokens if they hold a clause that its `;` cut off.
    fn stranded_clause(&self, tokens: &[Token<'_>], reader: &mut Reader) {
        let parser = Parser::new(self.source, tokens);
        let clause = (0..tokens.len()).find(|&index| parser.is_clause(index) && parser.is_real_clause(index));
        if let (Some(index), Some(merge)) = (clause, reader.document.merges.last_mut()) {
            merge.is_partial = true;
            merge.problems.push(
                parser
                    .syntax_error(Fault::Header, index, "a `;` ends the MERGE before this clause")
                    .scope(Scope::EveryEngine),
            );
        }
    }

    fn keep(&self, mut merge: Merge, tokens: &[Token<'_>], reader: &mut Reader) {
        merge.clues = self.clues;
        // Other engines split these into tokens differently: `'\'`, `// note`, `# note` and `a(+)`.
        let is_ambiguous = |(index, token): (usize, &Token<'_>)| {
            token.text.contains("\\'")
                || token.is("#")
                || reads(tokens, index, &["/", "/"])
                || reads(tokens, index, &["(", "+", ")"])
        };
        if !merge.problems.is_empty() && tokens.iter().enumerate().any(is_ambiguous) {
            merge
                .problems
                .iter_mut()
                .filter(|it| it.scope == Scope::EveryEngine)
                .for_each(|it| it.scope = Scope::Spark);
        }
        if self.standing == Standing::Candidate {
            let has_action = ["update", "insert", "delete"].iter().any(|verb| find(tokens, &["then", verb]).is_some());
            let has_operator = tokens.iter().any(|token| token.is_any(&["=", "==", "<=>"]) || token.kind == Kind::Hole);
            if !(has_action && has_operator && find(tokens, &["using"]).is_some()) || reader.has_seen(merge.code.at) {
                return;
            }
            // More text may be added to its end.
            let last = self.source.text.host(token_at(tokens, tokens.len().saturating_sub(1)).start);
            merge.problems.retain(|problem| problem.at != last);
            for problem in merge.problems.iter_mut().filter(|it| matches!(it.fault, Fault::Lexical | Fault::Header)) {
                problem.scope = Scope::Doubt;
            }
            merge.is_partial = true;
        }
        reader.add_merge(merge);
    }

    fn other(&self, tokens: &[Token<'_>], code: Code, reader: &mut Reader) -> Option<Flow> {
        if reads(tokens, 0, &["set"]) {
            let (key, value) = code.as_str().split_once('=')?;
            reader.configure(key, value, &code);
            return None;
        }
        if let Some(index) = find(tokens, &["execute", "immediate"]) {
            let literal = token_at(tokens, index + 2);
            let inner = self.source.text.part(literal.start + 1..literal.end().saturating_sub(1)).unescaped();
            if literal.kind == Kind::String && !mentions(inner.as_str(), "immediate") {
                let doubled =
                    inner.rewritten(|rest, at| rest.starts_with("''").then(|| (2, Text::at("'", inner.host(at)))));
                let is_whole =
                    !token_at(tokens, index + 3).is("||") && token_at(tokens, index + 3).kind != Kind::String;
                read(&doubled, self.clues, if is_whole { self.standing } else { Standing::Candidate }, reader);
            }
            return None;
        }
        let skipped = tokens.iter().take_while(|token| token.kind == Kind::Hole || token.is("begin")).count();
        let tokens = tokens.get(skipped..)?;
        if let Some(feed) = Parser::new(self.source, tokens).feed(&mut reader.session) {
            // No other engine has the statement.
            reader.add_merge(feed.into_merge(Clues { is_sent_to_spark: true, ..self.clues }));
        }
        if let Some((table, hours)) = Parser::new(self.source, tokens).retention() {
            reader.vacuum(table, hours, &code, Clues { has_spark_syntax: true, ..self.clues });
        }
        let (write, rows) = query::with_ctes(tokens, &mut reader.session, 0, |tokens, session| {
            let rows = query::is_query_start(tokens).then(|| query::flow(tokens, session));
            (Parser::new(self.source, tokens).write(session), rows)
        });
        if let Some(mut write) = write.filter(|it| self.standing == Standing::Script || !reader.has_seen(it.code.at)) {
            write.clues = self.clues;
            reader.add_write(write);
        }
        rows
    }
}

fn is_with_list(tokens: &[Token<'_>], index: usize) -> bool {
    reads(tokens, index, &["with"]) && token_at(tokens, index + 1).is_name()
}

/// `merge` is also a function, a join hint and a fine name for a column.
fn merge_starts(tokens: &[Token<'_>]) -> Vec<usize> {
    let has_body = tokens.iter().any(|token| token.is_any(&["using", "matched"]));
    let starts = |&index: &usize| {
        let (before, after) = (token_at(tokens, index.wrapping_sub(1)), token_at(tokens, index + 1));
        let is_named = after.is("into") || reads(tokens, index + 1, &["with", "schema"]);
        let may_start = index == 0 || before.is("begin") || (before.is(")") && is_with_list(tokens, 0));
        let is_bare = may_start && !after.is_any(&["join", "from"]);
        token_at(tokens, index).is("merge") && !before.is(".") && (is_named || (is_bare && has_body))
    };
    (0..tokens.len()).filter(starts).collect()
}
