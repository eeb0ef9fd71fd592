//! A position in a statement's tokens, and the ways in which reading can stop.

use std::rc::Rc;

use super::lexer::{Kind, Token, closing, reads, token_at};
use crate::delta::MAX_DEPTH;
use crate::delta::merge::{Code, Expr, Form};
use crate::delta::problem::{Fault, Problem, SYNTAX_ERROR, Scope};
use crate::delta::text::{Text, brief};

pub type Parsed<T> = Result<T, Stop>;

#[derive(Debug)]
pub struct Stop {
    /// The token at which reading stopped.
    pub index: usize,
    pub why: Why,
}

#[derive(Debug)]
pub enum Why {
    Expected(&'static str),
    /// A bracket or a CASE, opened at this token.
    Unclosed(usize),
    /// It may be valid on some Spark platform.
    UnknownSyntax,
    TooDeep,
    Diagnosed(Box<Problem>),
}

pub const AN_OPERAND: &str = "an operand";

/// The text that the tokens lie in.
pub struct Source<'a> {
    pub text: &'a Text,
    shared: Rc<str>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a Text) -> Self {
        Self { text, shared: text.as_str().into() }
    }

    pub fn code(&self, tokens: &[Token<'_>]) -> Code {
        let start = tokens.first().map_or(0, |token| token.start);
        let range = start..tokens.last().map_or(start, Token::end);
        Code { source: self.shared.clone(), range, at: self.text.host(start) }
    }
}

pub struct Parser<'a> {
    pub source: &'a Source<'a>,
    pub tokens: &'a [Token<'a>],
    pub next: usize,
    pub depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a Source<'a>, tokens: &'a [Token<'a>]) -> Self {
        Self { source, tokens, next: 0, depth: 0 }
    }

    pub fn token(&self, index: usize) -> Token<'a> {
        token_at(self.tokens, index)
    }

    pub fn peek(&self) -> Token<'a> {
        self.token(self.next)
    }

    pub fn ahead(&self, steps: usize) -> Token<'a> {
        self.token(self.next + steps)
    }

    pub fn previous(&self) -> Token<'a> {
        self.token(self.next.wrapping_sub(1))
    }

    pub fn take(&mut self) -> Token<'a> {
        self.next += 1;
        self.previous()
    }

    pub fn is_done(&self) -> bool {
        self.next >= self.tokens.len()
    }

    pub fn sees(&self, words: &[&str]) -> bool {
        reads(self.tokens, self.next, words)
    }

    pub fn eat_all(&mut self, words: &[&str]) -> bool {
        let sees = self.sees(words);
        self.next += if sees { words.len() } else { 0 };
        sees
    }

    pub fn eat(&mut self, word: &str) -> bool {
        self.eat_all(&[word])
    }

    pub fn eat_any(&mut self, words: &[&str]) -> bool {
        words.iter().any(|word| self.eat(word))
    }

    pub fn eat_kind(&mut self, kind: Kind) -> bool {
        let sees = self.peek().kind == kind;
        self.next += usize::from(sees);
        sees
    }

    pub fn stop<T>(&self, why: Why) -> Parsed<T> {
        Err(Stop { index: self.next, why })
    }

    pub fn refuse<T>(&self, problem: Problem) -> Parsed<T> {
        self.stop(Why::Diagnosed(Box::new(problem)))
    }

    pub fn expect(&mut self, word: &'static str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { self.stop(Why::Expected(word)) }
    }

    pub fn name(&mut self) -> Parsed<Token<'a>> {
        let is_name = self.peek().is_name() && (self.previous().is(".") || !self.is_boundary(self.next));
        if is_name { Ok(self.take()) } else { self.stop(Why::Expected("a name")) }
    }

    /// Takes the bracket that closes the one at `open`.
    pub fn close(&mut self, open: usize) -> Parsed<()> {
        let bracket = if self.token(open).is("[") { "]" } else { ")" };
        if self.eat(bracket) {
            Ok(())
        } else if self.is_boundary(self.next) {
            self.stop(Why::Unclosed(open))
        } else {
            self.stop(Why::Expected(bracket))
        }
    }

    /// Steps over a bracketed run, and gives what is inside it.
    pub fn balanced(&mut self) -> Parsed<&'a [Token<'a>]> {
        let open = self.next;
        self.expect("(")?;
        let Some(close) = closing(self.tokens, open) else {
            return Err(Stop { index: self.tokens.len(), why: Why::Unclosed(open) });
        };
        self.next = close + 1;
        Ok(self.tokens.get(open + 1..close).unwrap_or_default())
    }

    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { self.stop(Why::TooDeep) } else { Ok(()) }
    }

    /// Whether a WHEN clause starts here.
    pub fn is_clause(&self, index: usize) -> bool {
        let matched = index + 1 + usize::from(self.token(index + 1).is_any(&["not", "!"]));
        self.token(index).is("when") && self.token(matched).is("matched")
    }

    /// Spark reserves almost no word, so only the words after it tell a keyword of MERGE from a column.
    pub fn is_boundary(&self, index: usize) -> bool {
        let is_action = self.token(index).is("then") && self.token(index + 1).is_any(&["update", "insert", "delete"]);
        index >= self.tokens.len() || is_action || self.is_clause(index)
    }

    /// Whether this hole can hold operators and keywords. After a dot or a comparison it is one name or value.
    pub fn is_loose_hole(&self, index: usize) -> bool {
        let is_bound =
            self.token(index.wrapping_sub(1)).is_any(&[".", "=", "==", "<>", "!=", "<", ">", "<=", ">=", "<=>"]);
        self.token(index).kind == Kind::Hole && !is_bound
    }

    pub fn code(&self, from: usize, to: usize) -> Code {
        self.source.code(self.tokens.get(from..to.min(self.tokens.len())).unwrap_or_default())
    }

    pub fn code_from(&self, from: usize) -> Code {
        self.code(from, self.next)
    }

    pub fn node(&self, from: usize, form: Form, parts: Vec<Expr>) -> Expr {
        Expr { form, parts, code: self.code_from(from) }
    }

    /// A token for a message, with the rest of its dotted name.
    pub fn quote(&self, index: usize) -> String {
        if index >= self.tokens.len() {
            return "the end".to_owned();
        }
        format!("`{}`", self.code(index, self.name_end(index)))
    }

    pub fn name_end(&self, index: usize) -> usize {
        let mut end = index + 1;
        while self.token(index).is_name() && self.token(end).is(".") && self.token(end + 1).is_name() {
            end += 2;
        }
        end
    }

    /// A problem at a token, shown with its line.
    pub fn problem(&self, fault: Fault, index: usize, message: impl Into<String>) -> Problem {
        const CONTEXT: usize = 70;
        let text = self.source.text.as_str();
        let offset = self.token(index.min(self.tokens.len().saturating_sub(1))).start;
        let before = text.get(text.ceil_char_boundary(offset.saturating_sub(CONTEXT))..offset).unwrap_or_default();
        let after = text.get(offset..text.floor_char_boundary(offset + CONTEXT)).unwrap_or_default();
        // A line that is cut starts and ends with a whole word.
        let is_cut = |part: &str| part.len() + 3 >= CONTEXT && !part.contains('\n');
        let before = before.split_once(' ').filter(|_| is_cut(before)).map_or(before, |(_, rest)| rest);
        let after = after.rsplit_once(' ').filter(|_| is_cut(after)).map_or(after, |(rest, _)| rest);
        let line = [before.rsplit('\n').next(), after.lines().next()].into_iter().flatten().collect::<String>();
        Problem::new(fault, self.source.text.host(offset), crate::delta::text::shown(line.trim()), message)
    }

    pub fn syntax_error(&self, fault: Fault, index: usize, message: impl Into<String>) -> Problem {
        self.problem(fault, index, message).answer(SYNTAX_ERROR)
    }

    /// The problem behind a stop in the part of the statement that `fault` covers. `place` names that part.
    pub fn explain(&self, stop: Stop, fault: Fault, place: &str) -> Problem {
        let Stop { index, why } = stop;
        let (found, before) = (self.quote(index), index.wrapping_sub(1));
        let not_checked = |why: String| self.problem(Fault::NotChecked, index, format!("not checked: {why}"));
        let token = self.token(index);
        let is_strange = token.kind == Kind::Hint || token.is_any(&["@", "#", "$", "{", "}"]);
        match why {
            Why::TooDeep => not_checked(format!("{place} is nested too deeply")),
            _ if self.is_loose_hole(index) || self.is_loose_hole(before) => {
                not_checked(format!("{place} depends on text that is only known at run time"))
            }
            Why::Diagnosed(problem) => *problem,
            _ if is_strange || matches!(why, Why::UnknownSyntax) => {
                not_checked(format!("{place} has syntax that patchgate does not know, at {found}"))
            }
            Why::Unclosed(open) => {
                let message = format!("`{}` in {place} is never closed", brief(self.token(open).text));
                let is_open_ended = (open..index).any(|index| self.is_loose_hole(index));
                self.syntax_error(Fault::Lexical, open, message).scope(if is_open_ended {
                    Scope::Doubt
                } else {
                    Scope::Spark
                })
            }
            Why::Expected(AN_OPERAND) if self.is_boundary(index) || token.is_any(&[",", ")"]) => {
                let message = format!("in {place}, nothing follows {}", self.quote(before));
                self.syntax_error(fault, before, message).scope(Scope::EveryEngine)
            }
            Why::Expected(what) => {
                let what = if what.contains(' ') { what.to_owned() } else { format!("`{}`", what.to_uppercase()) };
                self.syntax_error(fault, index, format!("{place} needs {what} before {found}"))
            }
            Why::UnknownSyntax => not_checked(place.to_owned()),
        }
    }
}
