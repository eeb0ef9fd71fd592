//! One small fault in one file, and what became of it.

use std::ops::Range;
use std::rc::Rc;

use crate::facts::Language;
use crate::model::mutation::{Fate, Method, MutantResult, Operator, Position};

const MAX_SHOWN_CHARACTERS: usize = 160;
const MAX_NAMED_TESTS: usize = 5;

#[derive(Debug)]
pub struct SourceFile {
    pub path: String,
    pub text: Rc<str>,
    pub language: Language,
    line_starts: Vec<usize>,
}

impl SourceFile {
    pub fn new(path: &str, text: Rc<str>) -> Option<Rc<Self>> {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Some(Rc::new(Self { path: path.to_owned(), language: Language::of(path)?, text, line_starts }))
    }

    pub fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The text between the start of the line and `offset`.
    pub fn line_before(&self, offset: usize) -> &str {
        self.slice(0..offset).rsplit('\n').next().unwrap_or_default()
    }

    pub fn line_after(&self, offset: usize) -> &str {
        self.slice(offset..self.text.len()).split('\n').next().unwrap_or_default()
    }

    fn position(&self, offset: usize) -> Position {
        Position { line: self.line_of(offset), column: self.line_before(offset).chars().count() as u32 + 1 }
    }
}

/// How a mutant can sit in the code beside the original, to be turned on at run time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Switch {
    /// It cannot: the file must be rewritten.
    None,
    /// The mutant is not valid syntax.
    Unviable,
    /// A choice between copies of this expression.
    Expression(Range<usize>),
    /// The same, where a leading parenthesis would continue the statement before.
    LeadingExpression(Range<usize>),
    /// A choice between copies of this statement.
    Statement(Range<usize>),
    /// Rust: an early `return` at this offset.
    Return(usize),
    /// Rust: a guard at this offset, which turns a match arm off.
    Guard(usize),
    /// Go has no conditional expression, so the function's body is copied.
    Body(Rc<GoFunction>, GoStatement),
}

#[derive(Debug, PartialEq, Eq)]
pub struct GoFunction {
    /// Between the braces.
    pub body: Range<usize>,
    pub results: String,
    /// Just inside the body of each loop.
    pub loops: Vec<usize>,
}

/// The offset of the statement that holds a mutant.
pub type GoStatement = usize;

#[derive(Debug, Clone)]
pub struct Mutant {
    pub id: String,
    pub file: Rc<SourceFile>,
    pub span: Range<usize>,
    pub replacement: String,
    /// What a reader is shown, where the replacement holds more to satisfy the compiler.
    pub shown: Option<String>,
    pub operator: Operator,
    pub function: String,
    pub switch: Switch,
    /// Rust: how many inline modules lie around it.
    pub module_depth: usize,
}

#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Outcome {
    pub fate: Fate,
    /// The compiler leaves its code out.
    #[serde(default)]
    pub not_built: bool,
    pub method: Method,
    pub killed_by: Option<String>,
    pub reached_by: Vec<String>,
    pub reaching_tests: usize,
}

impl Outcome {
    pub fn of(fate: Fate) -> Self {
        Self { fate, ..Self::default() }
    }

    pub fn reached_by<'a>(self, tests: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let reaching_tests = tests.len();
        Self { reaching_tests, reached_by: tests.take(MAX_NAMED_TESTS).map(str::to_owned).collect(), ..self }
    }
}

impl Mutant {
    pub fn new(file: &Rc<SourceFile>, operator: Operator, span: Range<usize>, replacement: &str) -> Self {
        // `a+-b` must not become `a--b`, nor `a-*b` open a comment.
        let is_symbol = |it: char| "+-*/<>=&|!%^".contains(it);
        let joins = replacement.ends_with(is_symbol) && file.line_after(span.end).starts_with(is_symbol);
        Self {
            id: String::new(),
            file: Rc::clone(file),
            span,
            replacement: format!("{replacement}{}", if joins { " " } else { "" }),
            shown: None,
            operator,
            function: String::new(),
            switch: Switch::None,
            module_depth: 0,
        }
    }

    pub fn line(&self) -> u32 {
        self.file.line_of(self.span.start)
    }

    pub fn original(&self) -> &str {
        self.file.slice(self.span.clone())
    }

    /// The text of `range`, which holds the mutant, with the mutant applied.
    pub fn applied_within(&self, range: Range<usize>) -> String {
        let (before, after) = (range.start..self.span.start, self.span.end..range.end);
        [self.file.slice(before), &self.replacement, self.file.slice(after)].concat()
    }

    /// Rust keeps its lines where they were, so that a test of `line!()` or of a panic's place kills nothing.
    pub fn rewritten_file(&self) -> String {
        let lost = if self.file.language == Language::Rust { self.original().matches('\n').count() } else { 0 };
        let rest = self.file.slice(self.span.end..self.file.text.len());
        [&self.applied_within(0..self.span.end), &"\n".repeat(lost), rest].concat()
    }

    fn shown(&self) -> &str {
        self.shown.as_ref().unwrap_or(&self.replacement)
    }

    fn description(&self) -> String {
        let (original, shown) = (one_line(self.original(), 40), one_line(self.shown(), 40));
        match self.operator {
            Operator::ReturnValue if self.file.language == Language::Rust => format!("the body becomes `{shown}`"),
            Operator::StatementDeletion => format!("`{original}` is deleted"),
            _ if shown.is_empty() => format!("`{original}` is deleted"),
            _ => format!("`{original}` becomes `{shown}`"),
        }
    }

    pub fn result(&self, outcome: Outcome) -> MutantResult {
        let (left, right) = (self.file.line_before(self.span.start), self.file.line_after(self.span.end));
        // On a long line the start is dropped, so that the difference stays in view.
        let hidden = left.trim_start().chars().count().saturating_sub(MAX_SHOWN_CHARACTERS / 2);
        let kept: String = left.trim_start().chars().skip(hidden).collect();
        let left = if hidden > 0 { format!("…{kept}") } else { kept };
        let line = |middle: &str| one_line(&format!("{left}{middle}{right}"), MAX_SHOWN_CHARACTERS);
        MutantResult {
            id: self.id.clone(),
            path: self.file.path.clone(),
            start: self.file.position(self.span.start),
            end: self.file.position(self.span.end),
            function: self.function.clone(),
            operator: self.operator,
            description: self.description(),
            replacement: self.replacement.clone(),
            before: line(self.original()),
            after: line(self.shown()),
            status: outcome.fate,
            not_built: outcome.not_built,
            method: outcome.method,
            killed_by: outcome.killed_by,
            reached_by: outcome.reached_by,
            reaching_tests: outcome.reaching_tests,
        }
    }
}

fn one_line(text: &str, limit: usize) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let joined = lines.join(" ");
    let cut = if joined.chars().count() > limit { "…" } else { "" };
    joined.chars().take(limit).chain(cut.chars()).collect()
}
