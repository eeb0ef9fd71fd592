//! What a query reads and does. Its tokens are scanned, so no syntax is refused here.

use std::collections::{HashMap, HashSet};

use super::columns;
use super::functions::CLOCKS;
use super::lexer::{Kind, Token, closing, reads, token_at};
use super::select::first_names;
use crate::delta::flow::{Flow, Session, Table, digest};
use crate::delta::text::without_variable_names;

const NEVER_ALIASES: &[&str] = &[
    "where",
    "group",
    "order",
    "having",
    "limit",
    "union",
    "except",
    "intersect",
    "minus",
    "on",
    "using",
    "join",
    "inner",
    "left",
    "right",
    "full",
    "cross",
    "natural",
    "semi",
    "anti",
    "lateral",
    "qualify",
    "window",
    "cluster",
    "distribute",
    "sort",
    "pivot",
    "unpivot",
    "version",
    "timestamp",
    "tablesample",
    "with",
    "when",
    "set",
    "select",
];
const ENDS_FROM: &[&str] =
    &["where", "group", "order", "having", "limit", "union", "select", "qualify", "window", "lateral", "values", "set"];
const RANKINGS: &[&str] = &["row_number", "rank", "dense_rank"];
/// Optional words, which leave the meaning as it is.
const NOISE: &[&str] = &["as", "inner", "outer", "asc"];
/// Below this, subqueries and common table expressions are scanned with the rest, and their columns are not followed.
const MAX_QUERY_DEPTH: usize = 16;

/// The table named at `index`, and the index after its name.
pub fn table_at(tokens: &[Token<'_>], index: usize) -> Option<(Table, usize)> {
    let token = |index| token_at(tokens, index);
    if reads(tokens, index, &["identifier", "("]) {
        const MAX_NAME_TOKENS: usize = 64;
        let close = closing(tokens.get(..tokens.len().min(index + MAX_NAME_TOKENS))?, index + 1)?;
        let piece = |at: usize| match token(at).kind {
            Kind::String => token(at).contents().to_owned(),
            Kind::Hole => token(at).text.to_owned(),
            Kind::Word if !token(at + 1).is_any(&["(", "."]) => format!("{{{}}}", token(at).text),
            _ => String::new(),
        };
        // The pieces are joined by `||` or `concat`, and more parts of the name may follow the bracket.
        let (mut name, mut end) = ((index + 2..close).map(piece).collect::<String>(), close + 1);
        while token(end).is(".") && token(end + 1).is_name() {
            name.extend([".", token(end + 1).text]);
            end += 2;
        }
        return Some((Table::named(&name), end));
    }
    let mut end = index + 1;
    while token(end).is(".") && token(end + 1).is_name() {
        end += 2;
    }
    let name = || Some(Table::named(&tokens.get(index..end)?.iter().map(|token| token.text).collect::<String>()));
    token(index).is_name().then(name)?.map(|table| (table, end))
}

/// Calls `body` with the tokens after a leading `WITH` list, whose names are in scope meanwhile.
pub fn with_ctes<'t, T>(
    tokens: &'t [Token<'t>],
    session: &mut Session,
    depth: usize,
    body: impl FnOnce(&'t [Token<'t>], &mut Session) -> T,
) -> T {
    let (mut rest, mut shadowed) = (0, Vec::new());
    let mut next = if reads(tokens, 0, &["with", "recursive"]) { 2 } else { 1 };
    while depth < MAX_QUERY_DEPTH && reads(tokens, 0, &["with"]) {
        let name = token_at(tokens, next).name();
        let (mut open, mut names) = (next + 1, None);
        if reads(tokens, open, &["("]) && !token_at(tokens, open + 1).is_any(&["select", "with"]) {
            open = closing(tokens, open).map_or(open, |close| close + 1);
            names = tokens.get(next + 2..open - 1).map(first_names);
        }
        open += usize::from(reads(tokens, open, &["as"]));
        let Some(close) = closing(tokens, open).filter(|_| reads(tokens, open, &["("])) else { break };
        let mut flow = nested_flow(tokens.get(open + 1..close).unwrap_or_default(), session, depth + 1);
        if let Some(names) = names {
            flow = flow.clone().with_shape(Some(flow.shape().renamed(&names)));
        }
        shadowed.push((name.clone(), session.views.insert(name, flow)));
        (rest, next) = (close + 1, close + 2);
        if !reads(tokens, rest, &[","]) {
            break;
        }
    }
    let result = body(tokens.get(rest..).unwrap_or_default(), session);
    for (name, before) in shadowed.into_iter().rev() {
        match before {
            Some(flow) => session.views.insert(name, flow),
            None => session.views.remove(&name),
        };
    }
    result
}

pub fn flow(tokens: &[Token<'_>], session: &mut Session) -> Flow {
    nested_flow(tokens, session, 0)
}

pub fn nested_flow(tokens: &[Token<'_>], session: &mut Session, depth: usize) -> Flow {
    with_ctes(tokens, session, depth, |tokens, session| {
        let shape = (depth < MAX_QUERY_DEPTH).then(|| columns::shape(tokens, session, depth)).flatten();
        scan(tokens, session).with_shape(shape)
    })
}

pub fn is_query_start(tokens: &[Token<'_>]) -> bool {
    token_at(tokens, 0).is_any(&["select", "with", "from", "(", "values", "table"])
}

pub fn scan(tokens: &[Token<'_>], session: &Session) -> Flow {
    let token = |index: usize| token_at(tokens, index);
    let mut flow = Flow::default();
    let is_cte =
        |index: &usize| reads(tokens, index + 1, &["as", "("]) && token(index.wrapping_sub(1)).is_any(&["with", ","]);
    let mut locals: HashMap<String, usize> =
        (0..tokens.len()).filter(is_cte).map(|it| token(it).name()).zip(0..).collect();
    let (ctes, ranks) = (locals.clone(), rank_columns(tokens));
    // For each open bracket: whether it holds a query, and whether that query is in its FROM clause.
    let mut levels = vec![(true, false)];
    let (mut kept, mut inputs, mut index) = (Vec::new(), Vec::new(), 0);
    let mut is_past_where = false;
    while index < tokens.len() {
        let (current, before) = (token(index), token(index.wrapping_sub(1)));
        let (is_query, in_from) = levels.last().copied().unwrap_or_default();
        index += 1;
        kept.push(index - 1);
        if before.is(".") {
            continue;
        }
        observe(tokens, index - 1, &ranks, &mut flow);
        is_past_where = current.is("where") || (is_past_where && !current.is("select"));
        flow.is_recent_only |= is_past_where && current.is_any(CLOCKS);
        let is_from = current.is("from") && is_query && !before.is("distinct");
        if current.is("(") {
            levels.push((token(index).is_any(&["select", "with", "from", "table"]), false));
        } else if current.is(")") && levels.len() > 1 {
            levels.pop();
            if levels.last().is_some_and(|&(_, in_from)| in_from) {
                index = skip_alias(tokens, index, &mut locals);
            }
        } else if let Some(level) = levels.last_mut().filter(|_| is_from || current.is_any(ENDS_FROM)) {
            level.1 = is_from;
        }
        if !(is_from || current.is("join") || (current.is(",") && in_from) || (current.is("table") && index == 1)) {
            continue;
        }
        let mut start = index + usize::from(token(index).is("stream"));
        let is_wrapped = token(start).is_any(&["table_changes", "live"]) && token(start + 1).is("(");
        start += usize::from(start > index && token(start).is("("));
        if is_wrapped && token(start + 2).kind == Kind::String {
            flow.absorb(&session.read(Table::named(token(start + 2).contents())));
        }
        let Some((table, end)) = table_at(tokens, start) else { continue };
        if token(end).is("(") || token(start).is_any(&["values", "lateral", "select"]) {
            continue;
        }
        if table.parts.len() == 1 && ctes.contains_key(table.last()) {
            continue;
        }
        let own_name = table.last().to_owned();
        let input = session.read(table);
        flow.absorb(&input);
        inputs.push(input.meaning);
        let after = end + usize::from(token(start - 1).is("(") && token(end).is(")"));
        index = skip_alias(tokens, after, &mut locals);
        if index == after {
            let number = locals.len();
            locals.entry(own_name).or_insert(number);
        }
    }
    flow.is_filtered |= inputs.is_empty() && !tokens.iter().any(|token| token.is("from") || token.kind == Kind::Hole);
    let has_one_input = locals.len() == 1;
    let mut words = String::new();
    for index in kept {
        let (current, is_qualifier) =
            (token(index), |index: usize| token(index + 1).is(".") && !token(index.wrapping_sub(1)).is("."));
        let local = |index: usize| locals.get(&token(index).name()).filter(|_| is_qualifier(index));
        let is_needless =
            has_one_input && (local(index).is_some() || (current.is(".") && local(index.wrapping_sub(1)).is_some()));
        match current.kind {
            _ if is_needless || current.is_any(NOISE) => continue,
            Kind::Hint => continue,
            Kind::String => words += &format!("'{}'", current.contents()),
            _ if current.is_any(&["!=", "=="]) => words += if current.is("==") { "=" } else { "<>" },
            _ => {
                words +=
                    &local(index).or(ctes.get(&current.name())).map_or_else(|| current.name(), |it| format!("#{it}"))
            }
        }
        words.push(' ');
    }
    // Selecting all of one table or view gives its rows.
    flow.meaning = match inputs.as_slice() {
        [only] if words == "select * from " => *only,
        _ => digest(&without_variable_names(&words), inputs),
    };
    flow
}

fn skip_alias(tokens: &[Token<'_>], index: usize, locals: &mut HashMap<String, usize>) -> usize {
    let at = index + usize::from(reads(tokens, index, &["as"]));
    let alias = token_at(tokens, at);
    if !matches!(alias.kind, Kind::Word | Kind::Quoted) || alias.is_any(NEVER_ALIASES) || alias.is_any(&["and", "or"]) {
        return index;
    }
    let number = locals.len();
    locals.entry(alias.name()).or_insert(number);
    at + 1
}

/// The aliases of `row_number() OVER (..)` and its like.
fn rank_columns(tokens: &[Token<'_>]) -> HashSet<String> {
    const MAX_RANKS: usize = 32;
    let is_rank =
        |&index: &usize| token_at(tokens, index).is_any(RANKINGS) && reads(tokens, index + 1, &["(", ")", "over", "("]);
    let alias = |index: usize| {
        closing(tokens, index + 4).map(|close| close + 1 + usize::from(reads(tokens, close + 1, &["as"])))
    };
    (0..tokens.len())
        .filter(is_rank)
        .take(MAX_RANKS)
        .filter_map(alias)
        .map(|index| token_at(tokens, index).name())
        .collect()
}

/// Notes what the token at `index` says about filtering and de-duplication.
fn observe(tokens: &[Token<'_>], index: usize, ranks: &HashSet<String>, flow: &mut Flow) {
    let token = |step: usize| token_at(tokens, index + step);
    let keeps_first = |step: usize| {
        [["=", "1"], ["==", "1"], ["<=", "1"], ["<", "2"]].iter().any(|it| reads(tokens, index + step, it))
    };
    if token(1).is("(") && token(0).is_any(RANKINGS) {
        const MAX_WINDOW_TOKENS: usize = 200;
        let nearby = tokens.get(..tokens.len().min(index + MAX_WINDOW_TOKENS)).unwrap_or_default();
        let window = closing(nearby, index + 4).and_then(|close| tokens.get(index..close));
        flow.is_ranked = true;
        flow.ranks_descending |= window.is_some_and(|window| window.iter().any(|token| token.is("desc")));
    }
    flow.keeps_first |= keeps_first(1) && token(0).kind != Kind::Number;
    flow.is_distinct |= reads(tokens, index, &["select", "distinct"]) || reads(tokens, index, &["group", "by"]);
    flow.is_distinct |= token(0).is("qualify");
    if token(0).is("where") && !token_at(tokens, index.wrapping_sub(1)).is("(") {
        let column = if token(2).is(".") { 3 } else { 1 };
        let is_rank = if ranks.is_empty() { flow.is_ranked } else { ranks.contains(&token(column).name()) };
        let is_alone = !token(column + 3).is_any(&["and", "or"]);
        flow.is_filtered |= !(keeps_first(column + 1) && is_alone && (is_rank || token(1).is("1")));
    }
    flow.is_filtered |=
        token(0).is_any(&["limit", "tablesample", "table_changes"]) || (token(0).is("values") && token(1).is("("));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::delta::sql::lexer::tokens;

    fn of(sql: &str) -> Flow {
        flow(&tokens(sql), &mut Session::default())
    }

    #[test]
    fn only_tables_are_read() {
        let sql = "WITH c AS (SELECT extract(day FROM d) FROM a.one x, a.two) SELECT * FROM c JOIN (SELECT 1 FROM b.three) y \
                   ON p IS DISTINCT FROM q LATERAL VIEW explode(z) e AS k, v";
        let names: Vec<String> = of(sql).reads.iter().map(Table::to_string).collect();
        assert_eq!(names, ["a.one", "a.two", "b.three"]);
    }

    #[test]
    fn meaning_ignores_layout_and_aliases_but_not_values() {
        let meaning =
            of("WITH c AS (SELECT o.a FROM s.t o) SELECT c.a + 1 AS b FROM c JOIN s.u u ON u.a = c.a").meaning;
        let renamed = "with d as (select a from s.t) -- note\nselect x.a+1 b from d x inner join s.u as y on y.a = x.a";
        assert_eq!(meaning, of(renamed).meaning);
        assert_ne!(meaning, of(&renamed.replace("+1", "+2")).meaning);
        assert_ne!(meaning, of(&renamed.replace("s.t", "r.t")).meaning);
    }

    #[test]
    fn a_rank_deduplicates_only_with_its_filter() {
        let ranked = "SELECT * FROM (SELECT *, row_number() OVER (ORDER BY a) rn FROM t)";
        assert!(!of(ranked).is_deduplicated());
        let first = of(&format!("{ranked} WHERE rn = 1"));
        assert!(first.is_deduplicated() && !first.is_filtered);
    }
}
