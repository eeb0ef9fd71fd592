//! The `merge(..)` builders of delta-spark, in Python, Scala and Java, and of delta-rs.

use super::Program;
use super::value::{Arguments, Value};
use crate::delta::dialect::Clues;
use crate::delta::document::Reader;
use crate::delta::flow::Table;
use crate::delta::merge::{Api, Clause, Code, Expr, Family, Merge, Verb};
use crate::delta::problem::{Fault, Problem, Scope};
use crate::delta::sql::{self, Argument};

const ACTIONS: &[&str] = &["update", "updateExpr", "updateAll", "delete", "insert", "insertExpr", "insertAll"];

/// What has become of one call to `merge`.
#[derive(Default)]
pub struct Builder {
    /// Every step that continues it, in order.
    steps: Vec<usize>,
    /// The last steps of results that were dropped.
    discarded: Vec<usize>,
    is_executed: bool,
    /// It was returned, stored or passed on, so other code may finish it.
    is_handed_over: bool,
}

/// The family that a method opens, and the rest of its name in lower case.
fn family_of(method: &str) -> Option<(Family, String)> {
    let name = method.replace('_', "").to_lowercase();
    let families = [
        ("whennotmatchedbysource", Family::BySource),
        ("whennotmatched", Family::NotMatched),
        ("whenmatched", Family::Matched),
    ];
    families.into_iter().find_map(|(prefix, family)| Some((family, name.strip_prefix(prefix)?.to_owned())))
}

impl Program {
    pub(super) fn builder_step(&mut self, value: &Value, reader: &mut Reader) {
        let (&Value::Object(index), Some(step)) = (value, self.machine.step(value)) else { return };
        let (name, inherited) = (step.name.as_str(), self.machine.step(&step.receiver).and_then(|step| step.builder));
        let is_finished = inherited.is_some()
            && matches!(name, "execute" | "merge")
            && (step.is_call || self.language != super::Language::Python);
        let continues =
            family_of(name).is_some() || ACTIONS.contains(&name) || matches!(name, "withSchemaEvolution" | "execute");
        let root = match inherited {
            Some(root) if is_finished || continues => root,
            _ if matches!(name, "merge" | "mergeInto") && !step.arguments.0.is_empty() => index,
            _ => return,
        };
        let builder = self.builders.entry(root).or_default();
        builder.is_executed |= is_finished;
        if is_finished {
            return self.add_builder(root, index, true, Vec::new(), reader);
        }
        builder.steps.push(index);
        if let Some(step) = self.machine.steps.get_mut(index) {
            step.builder = Some(root);
        }
    }

    fn builder_of(&mut self, value: &Value) -> Option<&mut Builder> {
        self.builders.get_mut(&self.machine.step(value)?.builder?)
    }

    pub(super) fn hand_over(&mut self, value: &Value) {
        if let Some(builder) = self.builder_of(value) {
            builder.is_handed_over = true;
        }
    }

    pub(super) fn discard(&mut self, value: &Value) {
        if let (&Value::Object(index), Some(builder)) = (value, self.builder_of(value)) {
            builder.discarded.push(index);
        }
    }

    /// Reports the builders that were left unfinished, and the clauses that were dropped from the others.
    pub(super) fn report_builders(&mut self, reader: &mut Reader) {
        for root in self.builders.keys().copied().collect::<Vec<_>>() {
            let Some(builder) = self.builders.get(&root) else { continue };
            let step = |index: &usize| self.machine.steps.get(*index).map(|step| (step.at, step.name.as_str()));
            let problem = |(at, name): (usize, &str), message: &str| {
                Problem::new(Fault::NotExecuted, at, format!(".{name}(…)"), message)
            };
            let Some(&last) = builder.steps.last() else { continue };
            let problems: Vec<Problem> = if builder.is_executed {
                let dropped = builder.discarded.iter().filter_map(step).filter(|(_, name)| !name.contains('_'));
                let message = "the result of this call is dropped, so the MERGE runs without it";
                dropped
                    .map(|step| {
                        problem(step, message)
                            .answer("delta-spark's builders are immutable: each call returns a new one.")
                    })
                    .collect()
            } else {
                let unfinished = step(&last).filter(|_| !builder.is_handed_over || (builder.discarded.contains(&last)));
                let problem = unfinished.map(|step| problem(step, "the MERGE is built and never executed"));
                problem
                    .map(|it| it.answer("Nothing is written, and no error is raised.").fix(".execute()"))
                    .into_iter()
                    .collect()
            };
            if !builder.is_executed || !problems.is_empty() {
                self.add_builder(root, last, false, problems, reader);
            }
        }
    }

    fn add_builder(&mut self, root: usize, last: usize, is_whole: bool, problems: Vec<Problem>, reader: &mut Reader) {
        let recorded = self.builders.get(&root).map(|builder| builder.steps.as_slice()).unwrap_or_default();
        let is_delta_rs = recorded
            .iter()
            .filter_map(|&index| self.machine.steps.get(index))
            .any(|step| step.name.starts_with("when_"));
        let is_handed_over = self.builders.get(&root).is_some_and(|builder| builder.is_handed_over);
        // delta-rs changes its builder in place, and delta-spark returns a new one.
        let mut chain = recorded.to_vec();
        if !is_delta_rs {
            let receiver = |&index: &usize| match self.machine.steps.get(index)?.receiver {
                Value::Object(before) if index > root => Some(before),
                _ => None,
            };
            chain = std::iter::successors(Some(last), receiver).collect();
            chain.reverse();
        }
        let step =
            |index: &usize| self.machine.steps.get(*index).map(|it| (it.name.clone(), it.arguments.clone(), it.at));
        let steps: Vec<(String, Arguments, usize)> = chain.iter().filter_map(step).collect();
        let (Some((method, arguments, at)), Some(receiver)) =
            (steps.first(), self.machine.steps.get(root).map(|it| it.receiver.clone()))
        else {
            return;
        };
        let has_clause = steps.iter().any(|(name, ..)| family_of(name).is_some());
        let is_delta = ["forname", "forpath"].iter().any(|word| self.machine.comes_from(&receiver, word));
        if self.machine.spend(256 * steps.len()).is_none() || !(has_clause || (is_delta && is_whole)) {
            return;
        }
        let api = if is_delta_rs { Api::DeltaRs } else { Api::SparkBuilder };
        let clues = Clues { is_sent_to_spark: true, ..self.clues };
        let mut merge = Merge { api, clues, problems, is_partial: !is_whole || is_handed_over, ..Merge::default() };
        self.read_header(&mut merge, &receiver, method, arguments, *at, reader);
        for (name, arguments, at) in steps.iter().skip(1) {
            merge.evolves_schema |= name == "withSchemaEvolution";
            self.read_clause(&mut merge, name, arguments, *at, reader);
        }
        reader.add_merge(merge);
    }

    fn read_header(
        &mut self,
        merge: &mut Merge,
        receiver: &Value,
        method: &str,
        arguments: &Arguments,
        at: usize,
        reader: &mut Reader,
    ) {
        let given = arguments.get(0, "source").cloned().unwrap_or_else(Value::unknown);
        let alias = |value: &Value| {
            let step = self.machine.step(value).filter(|step| matches!(step.name.as_str(), "alias" | "as"));
            step.and_then(|step| step.arguments.positional(0)).and_then(|it| self.plain_name(it))
        };
        let named = |key: &str| arguments.named(key).and_then(|it| self.plain_name(it));
        if method == "mergeInto" {
            (merge.source_alias, merge.source) = (alias(receiver), self.machine.flow(receiver));
            merge.target = self.machine.table(&given, false);
            merge.target_alias = Some(merge.target.last().to_owned());
        } else {
            (merge.target_alias, merge.source_alias) =
                (alias(receiver).or(named("target_alias")), alias(&given).or(named("source_alias")));
            let aliased = self.machine.step(&given).filter(|step| matches!(step.name.as_str(), "alias" | "as"));
            merge.source = self.machine.flow(aliased.map_or(&given, |step| &step.receiver));
            merge.target = self.machine.flow(receiver).reads.pop_first().unwrap_or_else(|| Table::named("{target}"));
        }
        merge.code = Code::new(&format!(".{method}(…) into {}", merge.target), at);
        merge.evolves_schema = arguments.named("merge_schema").is_some_and(Value::is_true);
        let condition = arguments.get(1, "condition").or(arguments.named("predicate"));
        merge.on = condition.map(|value| self.argument(merge, value, Argument::Condition, at, reader));
    }

    fn plain_name(&self, value: &Value) -> Option<String> {
        value.as_str().filter(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_')).map(str::to_lowercase)
    }

    fn read_clause(&mut self, merge: &mut Merge, method: &str, arguments: &Arguments, at: usize, reader: &mut Reader) {
        let code = Code::new(&format!(".{method}(…)"), at);
        let (mut clause, action) = match family_of(method) {
            Some((family, action)) => (Clause::new(family, code.clone()), action),
            None if ACTIONS.contains(&method) => {
                let Some(clause) = merge.clauses.pop() else { return };
                (clause, method.to_lowercase())
            }
            None => return,
        };
        let verbs = [("update", Verb::Update), ("insert", Verb::Insert), ("delete", Verb::Delete)];
        clause.verb =
            verbs.into_iter().find(|(word, _)| action.starts_with(word)).map_or(Verb::Unknown, |(_, verb)| verb);
        clause.is_star = action.ends_with("all");
        let takes_map = matches!(clause.verb, Verb::Update | Verb::Insert) && !clause.is_star;
        let (condition, map) = if ACTIONS.contains(&method) {
            (None, arguments.positional(0))
        } else if merge.api == Api::DeltaRs {
            (arguments.get(usize::from(takes_map), "predicate"), arguments.get(0, "updates"))
        } else {
            (arguments.get(0, "condition"), arguments.get(1, "set").or(arguments.named("values")))
        };
        let mut refuse = |message: &str, answer: &str, scope| {
            merge
                .problems
                .push(Problem::new(Fault::BuilderArgument, at, code.as_str(), message).answer(answer).scope(scope));
        };
        if matches!(condition, Some(Value::Map(_)))
            || (merge.api == Api::DeltaRs && takes_map && matches!(map, Some(Value::Text(_))))
        {
            let message = format!("the arguments of `{method}` are in the wrong order; pass them by name");
            refuse(&message, "Python raises ValueError or TypeError.", Scope::Spark);
            merge.is_partial = true;
            return;
        }
        if let Some(test) = map.filter(|_| takes_map).and_then(|map| map.get("condition")).and_then(Value::as_str)
            && test.contains(['=', '<', '>'])
            && !crate::delta::text::mentions(test, "case")
        {
            let message = "the clause's condition is given as a column named `condition`";
            refuse(message, "Delta answers DELTA_MERGE_UNRESOLVED_EXPRESSION.", Scope::Spark);
        }
        if let Some(condition) = condition {
            clause.condition = Some(self.argument(merge, condition, Argument::Condition, at, reader));
        } else if arguments.is_open() {
            clause.condition = Some(Expr::hole("", code.clone()));
        }
        match map.filter(|_| takes_map) {
            Some(Value::Map(pairs)) => {
                for (column, value) in pairs.iter() {
                    clause.columns.push(self.argument(merge, column, Argument::Column, at, reader));
                    clause.values.push(self.argument(merge, value, Argument::Value, at, reader));
                }
            }
            Some(other) => {
                let all = Expr::hole(self.machine.flow(other).meaning.to_string(), code);
                (clause.columns, clause.values) = (vec![all.clone()], vec![all]);
            }
            None => {}
        }
        merge.clauses.push(clause);
    }

    fn argument(&mut self, merge: &mut Merge, value: &Value, role: Argument, at: usize, reader: &mut Reader) -> Expr {
        let text =
            if let Value::Text(_) = value { self.machine.text_of(value, at) } else { self.column_or_hole(value, at) };
        sql::argument(&text, role, merge.api, reader).unwrap_or_else(|problem| {
            // delta-rs reads another SQL dialect, so only what no engine accepts is certain.
            merge.problems.extend(match (merge.api, problem.scope) {
                // A key is a name and not SQL, so it may hold spaces and hyphens.
                _ if role == Argument::Column && !text.as_str().contains(['=', '<', '>']) => None,
                (Api::Sql | Api::SparkBuilder | Api::Feed, _) => Some(*problem),
                (Api::DeltaRs, Scope::EveryEngine) => {
                    Some(problem.answer("delta-rs refuses it, or runs the MERGE without the rest of the text."))
                }
                (Api::DeltaRs, _) => {
                    Some(Problem::not_checked(problem.at, problem.code, "this is not Spark SQL; delta-rs may read it"))
                }
            });
            Expr::hole("", Code::new(text.as_str(), text.host(0)))
        })
    }
}
