//! Variables, operators and control flow.

use std::rc::Rc;

use super::syntax::Node;
use super::value::Value;
use super::{Language, Program};
use crate::delta::MAX_DEPTH;
use crate::delta::document::{Limit, Reader};
use crate::delta::text::Text;

/// Operators on Spark's `Column`, and their SQL.
const COLUMN_OPERATORS: &[(&[&str], &str)] = &[
    (&["==", "===", "equalTo"], "="),
    (&["!=", "=!=", "notEqual"], "<>"),
    (&["<=>", "eqNullSafe"], "<=>"),
    (&["&", "&&", "and"], "AND"),
    (&["|", "||", "or"], "OR"),
    (&[">", "gt"], ">"),
    (&[">=", "geq"], ">="),
    (&["<", "lt"], "<"),
    (&["<=", "leq"], "<="),
];

impl Program {
    pub(super) fn evaluate(&mut self, node: &Node, reader: &mut Reader) -> Value {
        if self.machine.spend(8).is_none() {
            return Value::unknown();
        }
        if self.depth > 4 * MAX_DEPTH {
            reader.exceed(Limit::Depth, 0);
            return Value::unknown();
        }
        self.depth += 1;
        let value = self.evaluate_node(node, reader);
        self.depth -= 1;
        value
    }

    fn evaluate_all(&mut self, nodes: &[Node], reader: &mut Reader) -> Vec<Value> {
        nodes.iter().map(|node| self.evaluate(node, reader)).collect()
    }

    fn evaluate_placed(&mut self, nodes: &[(usize, Node)], reader: &mut Reader) -> Vec<(usize, Value)> {
        nodes.iter().map(|(at, node)| (*at, self.evaluate(node, reader))).collect()
    }

    fn evaluate_node(&mut self, node: &Node, reader: &mut Reader) -> Value {
        match node {
            Node::Text(text) => Value::Text(Rc::new(text.clone())),
            Node::Atom(atom) => Value::Atom(atom.as_str().into()),
            Node::Name(name) => self.lookup(name).unwrap_or_else(|| Value::Unknown(name.as_str().into())),
            Node::Pieces(pieces) => {
                let pieces = self.evaluate_placed(pieces, reader);
                let string = self.concatenate(&pieces);
                if let Value::Text(text) = &string {
                    reader.sight_merges(text, self.clues_of_loose_strings());
                }
                string
            }
            Node::Operation(operator, operands) => {
                let operands = self.evaluate_placed(operands, reader);
                for (_, operand) in &operands {
                    self.hand_over(operand);
                    if let (Value::Text(compared), "==" | "!=" | "in" | "not in") = (operand, operator.as_str()) {
                        reader.dismiss_merges(compared);
                    }
                }
                self.operate(operator, &operands)
            }
            Node::Chain(root, links) => self.chain(root, links, reader),
            Node::List(items) => {
                let items = self.evaluate_all(items, reader);
                items.iter().for_each(|item| self.hand_over(item));
                self.machine.bounded(Value::List(Rc::new(items)))
            }
            Node::Map(pairs) => {
                let pairs = pairs
                    .iter()
                    .map(|(key, value)| (self.evaluate(key, reader), self.evaluate(value, reader)))
                    .collect();
                self.machine.bounded(Value::Map(Rc::new(pairs)))
            }
            Node::Each(variable, parts) => self.each(variable, parts, reader),
            Node::Choice(parts) => self.choose(parts, reader),
            Node::Block(nodes) => self.evaluate_all(nodes, reader).pop().unwrap_or_else(Value::unknown),
            Node::Other(label, nodes) => {
                let values = self.evaluate_all(nodes, reader);
                match values.as_slice() {
                    [map, key] if *label == "subscript" => {
                        if let Some(value) = key.as_str().and_then(|key| map.get(key)) {
                            return value.clone();
                        }
                    }
                    [.., stored] if *label == "store" => self.keep(stored),
                    _ => {}
                }
                let flow = self.machine.combined(label, &values);
                self.machine.derived(flow, None, &values)
            }
            Node::Function(function) => {
                self.functions.insert(function.name.clone(), function.clone());
                self.frames.last_mut().into_iter().for_each(|frame| frame.defined.push(function.clone()));
                Value::Function(function.clone())
            }
            statement => {
                self.execute(statement, reader);
                Value::unknown()
            }
        }
    }

    fn execute(&mut self, node: &Node, reader: &mut Reader) {
        match node {
            Node::Assign(name, value) => {
                let value = self.evaluate(value, reader);
                self.assign(name, value);
            }
            Node::Statement(inner) => {
                let value = self.evaluate(inner, reader);
                self.discard(&value);
                // A string on its own is a docstring or a comment.
                if let Value::Text(text) = &value {
                    reader.dismiss_merges(text);
                }
            }
            Node::Return(inner) => {
                let value = self.evaluate(inner, reader);
                self.keep(&value);
                self.hand_over(&value);
                if let Some(frame) =
                    self.frames.last_mut().filter(|_| !value.is_null() && !matches!(value, Value::Unknown(_)))
                {
                    frame.returned.get_or_insert(value);
                }
            }
            Node::Loop(nodes) => self.repeat(nodes, reader),
            Node::Handler(nodes) => self.within_branch(false, reader, |program, reader| program.repeat(nodes, reader)),
            _ => {}
        }
    }

    pub(super) fn lookup(&self, name: &str) -> Option<Value> {
        let found =
            self.frames.iter().enumerate().rev().find_map(|(level, frame)| Some((level, frame.variables.get(name)?)));
        let variable = found.map(|(level, value)| {
            // A global or a member that starts empty is filled by some other function.
            let is_unset = level == 0 && self.frames.len() > 1 && value.is_empty();
            if is_unset { Value::Unknown(name.into()) } else { value.clone() }
        });
        variable.or_else(|| self.functions.get(name).cloned().map(Value::Function))
    }

    pub(super) fn assign(&mut self, name: &str, value: Value) {
        self.keep(&value);
        let is_member = name.contains('.');
        if is_member {
            self.hand_over(&value);
        }
        let value =
            if matches!(&value, Value::Unknown(it) if it.is_empty()) { Value::Unknown(name.into()) } else { value };
        if let Some(frame) = if is_member { self.frames.first_mut() } else { self.frames.last_mut() } {
            frame.variables.insert(name.to_owned(), value);
        }
    }

    fn concatenate(&mut self, pieces: &[(usize, Value)]) -> Value {
        let mut text = Text::default();
        for (at, piece) in pieces {
            text.append(&self.machine.text_of(piece, *at));
        }
        Value::Text(Rc::new(text))
    }

    pub(super) fn operate(&mut self, operator: &str, operands: &[(usize, Value)]) -> Value {
        let values = || operands.iter().map(|(_, value)| value);
        let is_column = values().any(|value| self.machine.step(value).is_some_and(|step| step.column.is_some()));
        match (operator, operands) {
            ("+", _) if !is_column && values().any(|value| matches!(value, Value::Text(_))) => {
                return self.concatenate(operands);
            }
            ("+" | "++", _) if values().any(|value| matches!(value, Value::List(_))) => {
                let items = values()
                    .flat_map(|it| if let Value::List(items) = it { items.to_vec() } else { vec![Value::unknown()] });
                return self.machine.bounded(Value::List(Rc::new(items.collect())));
            }
            ("%", [(_, Value::Text(text)), (_, given)]) if self.language == Language::Python => {
                let values =
                    if let Value::List(items) = given { items.as_slice() } else { std::slice::from_ref(given) };
                return Value::Text(Rc::new(self.machine.percents(text, values, Some(given))));
            }
            _ => {}
        }
        let sql = COLUMN_OPERATORS.iter().find(|(spellings, _)| spellings.contains(&operator)).map(|(_, sql)| *sql);
        let mut flow = self.machine.combined(sql.unwrap_or(operator), values());
        flow.keeps_first |= matches!(
            (sql, values().next_back().and_then(Value::as_str)),
            (Some("=" | "<="), Some("1")) | (Some("<"), Some("2"))
        );
        let column = sql.filter(|_| is_column).map(|sql| {
            let mut text = Text::default();
            for (index, (at, value)) in operands.iter().enumerate() {
                text.push(&if index == 0 { "(".to_owned() } else { format!(" {sql} (") }, *at);
                text.append(&self.column_or_hole(value, *at));
                text.push(")", *at);
            }
            text
        });
        self.machine.derived(flow, column, &values().cloned().collect::<Vec<_>>())
    }

    pub(super) fn column_or_hole(&self, value: &Value, at: usize) -> Text {
        let column = self.machine.step(value).and_then(|step| step.column.clone());
        column.unwrap_or_else(|| Text::hole(&format!("column:{:x}", self.machine.flow(value).meaning), at))
    }

    /// Both branches are followed for what they do. The variables that go on are those of one.
    fn choose(&mut self, [condition, first, second]: &[Node; 3], reader: &mut Reader) -> Value {
        let is_entry_guard = matches!(condition, Node::Operation(_, operands)
            if matches!(operands.first(), Some((_, Node::Name(name))) if name == "__name__"));
        let condition = self.evaluate(condition, reader);
        let asks_existence = self.machine.step(&condition).is_some_and(|step| step.flow.asks_existence);
        let follow = |program: &mut Self, branch: &Node, reader: &mut Reader| match is_entry_guard {
            true => program.evaluate(branch, reader),
            false => program.within_branch(asks_existence, reader, |program, reader| program.evaluate(branch, reader)),
        };
        let known = match condition {
            Value::Text(text) if text.len() == 0 => Some(false),
            Value::Text(_) => Some(true),
            atom @ Value::Atom(_) if self.frames.len() > 2 => {
                Some(!atom.is_null() && !matches!(atom.as_str(), Some("False" | "false" | "0")))
            }
            _ => None,
        };
        let (taken, other) =
            if known.unwrap_or_else(|| reader.takes_branch(0)) { (first, second) } else { (second, first) };
        let Some(frame) = self.frames.last().filter(|_| !matches!(other, Node::Nothing)) else {
            return follow(self, taken, reader);
        };
        let (variables, returned) = (frame.variables.clone(), frame.returned.clone());
        self.machine.spend(16 * variables.len());
        let value = follow(self, other, reader);
        self.keep(&value);
        self.hand_over(&value);
        if let Some(frame) = self.frames.last_mut() {
            frame.variables.extend(variables);
            frame.returned = returned;
        }
        follow(self, taken, reader)
    }

    /// Follows code that does not always run.
    fn within_branch<T>(
        &mut self,
        asks_existence: bool,
        reader: &mut Reader,
        body: impl FnOnce(&mut Self, &mut Reader) -> T,
    ) -> T {
        let outer = reader.branch.clone();
        reader.branch.path.push(self.machine.spent);
        reader.branch.is_conditional = true;
        reader.branch.asks_existence |= asks_existence;
        self.machine.spend(1);
        let result = body(self, reader);
        reader.branch = outer;
        result
    }

    fn each(&mut self, variable: &str, [range, body]: &[Node; 2], reader: &mut Reader) -> Value {
        let (range, shadowed) = (self.evaluate(range, reader), self.lookup(variable));
        let items = if let Value::List(items) = &range { items.as_slice() } else { &[] };
        let mut yielded = Vec::new();
        for item in items.iter().cloned().chain(items.is_empty().then(Value::unknown)) {
            self.assign(variable, item);
            yielded.push(self.evaluate(body, reader));
        }
        self.assign(variable, shadowed.unwrap_or_else(Value::unknown));
        if items.is_empty() {
            let flow = self.machine.combined("each", yielded.iter().chain([&range]));
            return self.machine.derived(flow, None, &[]);
        }
        let pairs =
            yielded.iter().filter_map(|it| if let Value::Map(pairs) = it { pairs.first().cloned() } else { None });
        let collection =
            if let Node::Map(_) = body { Value::Map(Rc::new(pairs.collect())) } else { Value::List(Rc::new(yielded)) };
        self.machine.bounded(collection)
    }

    /// The body is followed once. What it adds to a string or a list becomes a hole, since it may repeat.
    fn repeat(&mut self, nodes: &[Node], reader: &mut Reader) {
        let before = self.frames.last().map(|frame| frame.variables.clone()).unwrap_or_default();
        self.machine.spend(16 * before.len());
        for value in self.evaluate_all(nodes, reader) {
            self.discard(&value);
        }
        for (name, old) in before {
            let grown = match (&old, self.lookup(&name)) {
                (Value::Text(old), Some(Value::Text(new)))
                    if new.len() > old.len() && new.as_str().starts_with(old.as_str()) =>
                {
                    let mut text = Text::clone(old);
                    text.push(" ", new.host(old.len()));
                    text.push_hole(&name, new.host(old.len()));
                    Value::Text(Rc::new(text))
                }
                (Value::List(old), Some(Value::List(new))) if new.len() > old.len() => {
                    Value::List(Rc::new(old.iter().cloned().chain([Value::unknown()]).collect()))
                }
                _ => continue,
            };
            self.assign(&name, grown);
        }
    }
}
