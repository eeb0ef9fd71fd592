//! Which engine a statement is for. That follows from its context, and never from what is wrong with it.

use super::sql::lexer::{Kind, Token, reads, token_at};
use crate::config::delta::DialectName;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Delta,
    Databricks,
    /// An engine that is not Spark.
    Other,
    Unknown,
}

impl From<DialectName> for Dialect {
    fn from(name: DialectName) -> Self {
        match name {
            DialectName::Delta => Self::Delta,
            DialectName::Databricks => Self::Databricks,
            DialectName::Other => Self::Other,
        }
    }
}

impl Dialect {
    pub fn is_spark(self) -> bool {
        matches!(self, Self::Delta | Self::Databricks)
    }
}

/// What the statement and its file show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Clues {
    /// It is handed to Spark or Delta.
    pub is_sent_to_spark: bool,
    /// It is handed to another engine's driver.
    pub is_sent_elsewhere: bool,
    pub has_spark_syntax: bool,
    pub has_foreign_syntax: bool,
    /// It has syntax of another engine that is also a common mistake in Spark.
    pub has_foreign_clause: bool,
    /// The code around it uses Spark.
    pub is_near_spark: bool,
    pub is_on_databricks: bool,
}

const SPARK_PHRASES: &[&[&str]] = &[
    &["set", "*"],
    &["insert", "*"],
    &["with", "schema", "evolution"],
    &["using", "delta"],
    &["zorder", "by"],
    &["lateral", "view"],
    &["tblproperties", "("],
    &["version", "as", "of"],
    &["use", "catalog"],
    &["set", "spark", "."],
    &["live", "table"],
    &["streaming", "table"],
    &["replace", "where"],
];
const FOREIGN_PHRASES: &[&[&str]] = &[
    &["from", "dual"],
    &["using", "dual"],
    &[".", "nextval"],
    &["log", "errors"],
    &["sysdate"],
    &["systimestamp"],
    &["varchar2"],
    &["holdlock"],
    &["nolock"],
    &["$action"],
    &["merge", "top"],
    &["dbo", "."],
    &["nvarchar"],
    &["set", "nocount"],
    &["create", "or", "alter"],
    &["lateral", "flatten"],
    &["flatten", "(", "input"],
    &["use", "warehouse"],
    &["use", "role"],
    &["metadata$action"],
    &["plpgsql"],
    &["jsonb"],
    &["timestamptz"],
    &["on", "conflict"],
    &["search_path"],
    &["merge_action"],
    &["safe_cast"],
    &["int64"],
    &["unnest", "("],
];
const FOREIGN_CLAUSES: &[&[&str]] = &[
    &["do", "nothing"],
    &["returning"],
    &["insert", "row"],
    &["all", "by", "name"],
    &["output", "inserted"],
    &["output", "deleted"],
    &["getdate", "("],
];

impl Clues {
    pub fn with_markers(mut self, text: &str, tokens: &[Token<'_>]) -> Self {
        for (index, token) in tokens.iter().enumerate() {
            let has = |phrases: &[&[&str]]| {
                phrases
                    .iter()
                    .any(|phrase| phrase.first().is_some_and(|it| token.is(it)) && reads(tokens, index, phrase))
            };
            let (before, after) = (token_at(tokens, index.wrapping_sub(1)), token_at(tokens, index + 1));
            let starts_statement = index == 0 || before.is(";");
            self.has_spark_syntax |= has(SPARK_PHRASES)
                || token.is("<=>")
                || (token.is("optimize") && starts_statement && !after.is("table"))
                || (reads(tokens, index, &["insert", "overwrite"]) && !token_at(tokens, index + 2).is("into"))
                || (reads(tokens, index, &["delta", "."]) && token_at(tokens, index + 2).kind == Kind::Quoted);
            self.has_foreign_syntax |= has(FOREIGN_PHRASES) || is_foreign(text, before, *token, after);
            self.has_foreign_clause |= has(FOREIGN_CLAUSES);
        }
        self
    }
}

fn is_foreign(text: &str, before: Token<'_>, token: Token<'_>, after: Token<'_>) -> bool {
    let touches_next = after.start == token.end();
    let stands_apart = before.end() < token.start || before.kind == Kind::Symbol;
    let is_alone_on_line = || {
        let has_break = |range: std::ops::Range<usize>| text.get(range).is_some_and(|gap| gap.contains('\n'));
        has_break(before.end()..token.start) && (after.kind == Kind::End || has_break(token.end()..after.start))
    };
    let names_table = before.is_any(&["into", "using", "merge", "from", "join"]);
    match token.kind {
        Kind::Symbol if token.is("[") => names_table || before.is_any(&[".", "set"]),
        Kind::Symbol if token.is_any(&["@", "#"]) => touches_next && stands_apart && after.kind == Kind::Word,
        Kind::Symbol if token.is("$") => after.is("$"),
        Kind::Symbol if token.is("/") => {
            is_alone_on_line() && (after.kind == Kind::End || before.is(";") || after.is("merge"))
        }
        Kind::Word => token.is("go") && is_alone_on_line(),
        Kind::Hole => token.text.strip_prefix('$').is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit())),
        Kind::String => token.text.starts_with('"') && (names_table || before.is(".") || after.is(".")),
        Kind::Quoted => names_table && token.text.contains('.') && !token.text.contains('/') && !after.is("."),
        _ => false,
    }
}

/// What the repository's settings say about a file.
#[derive(Debug, Clone, Copy)]
pub struct Setting {
    /// From `--dialect`, or a glob in the policy.
    pub forced: Option<Dialect>,
    /// From `.sqlfluff` or dbt's adapter.
    pub of_tools: Option<Dialect>,
    pub is_in_foreign_folder: bool,
    /// The policy's `dialect`.
    pub default: Option<Dialect>,
}

impl Setting {
    pub fn dialect(&self, clues: Clues) -> Dialect {
        let named = self.default.into_iter().chain(self.of_tools).find(|dialect| dialect.is_spark());
        let spark = named.unwrap_or(if clues.is_on_databricks { Dialect::Databricks } else { Dialect::Delta });
        if let Some(forced) = self.forced {
            forced
        } else if clues.is_sent_to_spark {
            spark
        } else if clues.is_sent_elsewhere || (clues.has_foreign_syntax && !clues.has_spark_syntax) {
            Dialect::Other
        } else if let Some(dialect) = self.of_tools {
            if dialect.is_spark() { spark } else { dialect }
        } else if clues.has_spark_syntax {
            spark
        } else if self.default == Some(Dialect::Other) || (self.is_in_foreign_folder && !clues.is_near_spark) {
            Dialect::Other
        } else if !clues.has_foreign_clause && (named.is_some() || clues.is_near_spark) {
            spark
        } else {
            Dialect::Unknown
        }
    }
}
