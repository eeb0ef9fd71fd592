//! Tables, and running something once for each of their rows.

use super::{Evaluator, Extent, Kind, Node, fold};
use crate::facts::op::Op;
use crate::facts::{caps, lower};

/// A pattern, and the values that it takes in turn.
pub(super) type Table = (Node, Vec<Node>);

impl Evaluator<'_> {
    pub(super) fn table(&mut self, effect: &Node, function: &Node, test_name: &str) -> Table {
        let (first, second, parameters) = (effect.child(1), effect.child(2), function.child(0));
        match effect.op() {
            Some(Op::Csv) => {
                let lines = if first.kind == Kind::List {
                    first.children.iter().map(|it| &*it.text).collect()
                } else {
                    first.text.lines().collect::<Vec<_>>()
                };
                let cell = |(text, parameter): (&str, &Node)| {
                    let text = text.trim().trim_matches('\'');
                    let typed =
                        lower::form(text).map(|it| fold(&it)).filter(|it| matches!(it.kind, Kind::Number | Kind::Bool));
                    typed.filter(|_| !parameter.names().any(|it| it == "String")).unwrap_or_else(|| Node::text(text))
                };
                let row =
                    |line: &str| Node::list(line.split(&*second.text).zip(&parameters.children).map(cell).collect());
                (
                    parameters.clone(),
                    lines
                        .into_iter()
                        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))
                        .map(row)
                        .collect(),
                )
            }
            Some(Op::Source) => {
                let provided =
                    self.value(&Node::call(if first.kind == Kind::Text { &first.text } else { test_name }, []));
                (parameters.clone(), self.rows_of(&provided, "spread"))
            }
            _ if first.kind == Kind::Null => (parameters.child(0).clone(), self.rows_of(second, "")),
            _ => {
                let names: Vec<Node> = first
                    .literals()
                    .flat_map(|it| it.text.split(','))
                    .map(str::trim)
                    .filter(|it| !it.is_empty())
                    .map(Node::name)
                    .collect();
                let is_single = names.len() == 1 && first.kind == Kind::Text;
                (if is_single { names[0].clone() } else { Node::list(names) }, self.rows_of(second, ""))
            }
        }
    }

    /// Rust's cases and value lists, which attach to the parameters.
    pub(super) fn parameter_tables(&mut self, function: &Node, cases: Vec<Node>) -> Vec<Table> {
        let parameters = &function.child(0).children;
        let marked = |name: &'static str| {
            parameters
                .iter()
                .filter_map(move |it| Some((it, it.children.iter().skip(3).find(|mark| mark.is_call_to(name))?)))
        };
        let mut tables: Vec<Table> =
            marked("values").map(|(parameter, values)| (parameter.clone(), self.values(values.rest()))).collect();
        if !cases.is_empty() {
            let columns: Vec<Node> = marked("case").map(|(parameter, _)| parameter.clone()).collect();
            tables.push((
                Node::list(if columns.is_empty() { parameters.clone() } else { columns }),
                cases.iter().map(with_result).collect(),
            ));
        }
        tables
    }

    pub(super) fn run_rows(&mut self, tables: &[Table], body: &mut dyn FnMut(&mut Self)) {
        let Some(((pattern, rows), inner)) = tables.split_first().filter(|_| self.fits(tables.len(), caps::TABLES))
        else {
            return self.within(Extent::Test, |this| this.run_or_note(|this| body(this)));
        };
        let (locals, trail, entry) = (self.here().locals.clone(), self.trail, self.entry.clone());
        // The rows of an inner table may be made from a row of the outer one.
        let is_from_outer_row = |row: &Node| self.row.is_some() && row.names().any(|name| locals.contains_key(name));
        let (from_outer, mut rows) = (rows.iter().map(is_from_outer_row).collect::<Vec<_>>(), rows.clone());
        rows.iter_mut().zip(from_outer).filter(|it| it.1).for_each(|(row, _)| *row = self.value(row));
        self.unroll(rows, |this, row| {
            (this.frames[this.frame].locals, this.trail, this.entry) = (locals.clone(), trail, entry.clone());
            this.within(Extent::Test, |this| {
                let is_wrapped = row.is_call_to("param");
                for mark in row
                    .entry("marks")
                    .filter(|_| is_wrapped)
                    .into_iter()
                    .flat_map(|it| if it.kind == Kind::List { &it.children[..] } else { std::slice::from_ref(it) })
                {
                    let effect = this.meaning_of(mark);
                    if !effect.is_empty() {
                        this.perform(&effect, &row);
                    }
                }
                let values: Vec<Node> = row.rest().iter().filter(|it| it.kind != Kind::Pair).cloned().collect();
                let row = if !is_wrapped {
                    row
                } else if pattern.kind == Kind::List {
                    Node::list(values)
                } else {
                    row.child(1).clone()
                };
                this.bind(pattern, row);
                this.run_rows(inner, body);
            });
        });
    }

    /// `style` is "entries" for key and value, "keys" for keys alone, and "spread" for argument lists.
    pub(super) fn rows_of(&mut self, iterable: &Node, style: &str) -> Vec<Node> {
        let argument = iterable.children.get(1).unwrap_or(iterable.child(0).child(0));
        let rows = match (iterable.kind, iterable.last_name()) {
            (Kind::Call, "items" | "entries" | "enumerate") if matches!(argument.kind, Kind::List | Kind::Record) => {
                return self.rows_of(argument, "entries");
            }
            (Kind::Call, "zip") if iterable.rest().iter().all(|it| it.kind == Kind::List) => {
                (0..argument.children.len())
                    .map(|at| Node::list(iterable.rest().iter().map(|it| it.child(at).clone()).collect()))
                    .collect()
            }
            _ if iterable.is_op(Op::Changed) && argument.size > 1 => return self.rows_of(argument, style),
            (Kind::List | Kind::Record, _) if style == "entries" => {
                let entry = |(at, it): (usize, &Node)| {
                    Node::list(if it.kind == Kind::Pair {
                        it.children.clone()
                    } else {
                        vec![Node::number(at as f64), it.clone()]
                    })
                };
                iterable.children.iter().enumerate().map(entry).collect()
            }
            (Kind::List, _) if style != "keys" => iterable.children.clone(),
            (Kind::Template, _) if style == "spread" => tagged_table(iterable),
            _ if style == "entries" => {
                vec![Node::list(vec![Op::Key.of([iterable.clone()]), Op::Each.of([iterable.clone()])])]
            }
            _ => return vec![Op::Each.of([iterable.clone()])],
        };
        let spread = |row: Node| if style == "spread" && row.kind != Kind::List { Node::list(vec![row]) } else { row };
        rows.into_iter().map(spread).collect()
    }

    pub(super) fn unroll(&mut self, rows: Vec<Node>, mut body: impl FnMut(&mut Self, Node)) {
        let outer = self.row.clone();
        self.fits(rows.len(), caps::ROWS);
        for row in rows.into_iter().take(caps::ROWS.limit()) {
            if self.leaving.is_some() || !self.spend_fuel() {
                break;
            }

            let (assertions, trail) = (self.found.assertions.len(), self.trail);
            let is_opaque = row.is_op(Op::Each) || row.child(1).is_op(Op::Each);
            let own = if row.kind == Kind::List
                && row.children.len() == 2
                && row.child(1).kind == Kind::Record
                && row.child(0).kind == Kind::Number
                || row.children.len() == 1 && row.kind == Kind::List
            {
                row.children.last().unwrap_or(&row)
            } else {
                &row
            };
            self.row = if is_opaque { outer.clone() } else { Some(own.clone()) };
            self.within(Extent::Loop, |this| body(this, row));
            // Rows that assert are cases of their own; the others are set-up, which adds up.
            if self.found.assertions.len() > assertions {
                self.trail = trail;
            }
        }
        self.row = outer;
    }
}

/// Jest's table in a template: a line of headings, then the cells.
fn tagged_table(template: &Node) -> Vec<Node> {
    let headings: Vec<&str> = template.child(0).text.split('|').map(str::trim).collect();
    let cells: Vec<&Node> = template.children.iter().skip(1).step_by(2).collect();
    let entry =
        |(heading, cell): (&&str, &&Node)| Node::new(Kind::Pair, "", vec![Node::text(heading), (*cell).clone()]);
    cells
        .chunks(headings.len())
        .map(|row| Node::new(Kind::Record, "", headings.iter().zip(row).map(entry).collect()))
        .collect()
}

/// test-case writes `input => result; "name"`, which comes as a list of tokens.
fn with_result(case: &Node) -> Node {
    let Some((tokens, first)) = case.children.split_last().filter(|(last, _)| last.kind == Kind::List) else {
        return case.clone();
    };
    let Some(arrow) = tokens.children.iter().position(|it| *it.text == *"=>") else { return case.clone() };
    let result = Node::new(Kind::Pair, "", vec![Node::text("returns"), tokens.child(arrow + 1).clone()]);
    Node::list([first, &tokens.children[..arrow], &[result]].concat())
}
