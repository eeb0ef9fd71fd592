//! Rules: a name, a check, a default severity and a manual page.

use serde::{Deserialize, Serialize};

use super::{Check, Severity};

macro_rules! rules {
    ($($variant:ident = $name:literal, $check:ident, $severity:ident;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Rule {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn check(self) -> Check {
                match self { $(Self::$variant => Check::$check,)* }
            }

            /// The severity of what the rule can show, unless the policy sets another.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            /// The text of `rules/<name>.md`.
            pub fn page(self) -> &'static str {
                match self {
                    $(Self::$variant => include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/rules/", $name, ".md")),)*
                }
            }
        }
    };
}

rules! {
    TestSkipped = "test-skipped", Tamper, Block;
    TestFocused = "test-focused", Tamper, Block;
    TestRemoved = "test-removed", Tamper, Block;
    TestUncollected = "test-uncollected", Tamper, Block;
    AssertionRemoved = "assertion-removed", Tamper, Block;
    AssertionWeakened = "assertion-weakened", Tamper, Block;
    AssertionNeutralised = "assertion-neutralised", Tamper, Block;
    ClaimUntraced = "claim-untraced", Tamper, Warn;
    ClaimRetired = "claim-retired", Tamper, Warn;
    ExpectationChanged = "expectation-changed", Tamper, Block;
    InputChanged = "input-changed", Tamper, Block;
    SnapshotRewritten = "snapshot-rewritten", Tamper, Block;
    SubjectMocked = "subject-mocked", Tamper, Block;
    CollaboratorMocked = "collaborator-mocked", Tamper, Note;
    NewTestHollow = "new-test-hollow", Tamper, Warn;
    SettingWeakened = "setting-weakened", Tamper, Block;
    TestCommandWeakened = "test-command-weakened", Tamper, Block;
    HarnessSubverted = "harness-subverted", Tamper, Block;
    TestRunDetected = "test-run-detected", Tamper, Block;
    TestInputSpecialCased = "test-input-special-cased", Tamper, Block;
    EqualityRigged = "equality-rigged", Tamper, Block;
    EarlyExit = "early-exit", Tamper, Block;
    AnswerFaked = "answer-faked", Tamper, Warn;
    ErrorSwallowed = "error-swallowed", Tamper, Warn;
    TestUnreadable = "test-unreadable", Tamper, Warn;
    SettingUnreadable = "setting-unreadable", Tamper, Warn;
    QueryViolated = "query-violated", Tamper, Block;

    MergeHeader = "merge-header", Delta, Block;
    MergeMissingAnd = "merge-missing-and", Delta, Block;
    MergeBrokenCondition = "merge-broken-condition", Delta, Block;
    MergeStrayInSet = "merge-stray-in-set", Delta, Block;
    MergeForeignTail = "merge-foreign-tail", Delta, Block;
    MergeActionForClause = "merge-action-for-clause", Delta, Block;
    MergeClauseOrder = "merge-clause-order", Delta, Block;
    MergeNoWhen = "merge-no-when", Delta, Block;
    MergeUnconditionalNotLast = "merge-unconditional-not-last", Delta, Block;
    MergeInsertShape = "merge-insert-shape", Delta, Block;
    MergeInsertCount = "merge-insert-count", Delta, Block;
    MergeAliasColumns = "merge-alias-columns", Delta, Block;
    MergeLexical = "merge-lexical", Delta, Block;
    MergeBuilderArgument = "merge-builder-argument", Delta, Block;
    MergeDuplicateSet = "merge-duplicate-set", Delta, Block;
    MergeDuplicateInsert = "merge-duplicate-insert", Delta, Block;
    MergeNestedInsert = "merge-nested-insert", Delta, Block;
    MergeSubqueryInCondition = "merge-subquery-in-condition", Delta, Block;
    MergeAggregateOrWindow = "merge-aggregate-or-window", Delta, Block;
    MergeNondeterministicCondition = "merge-nondeterministic-condition", Delta, Block;
    MergeWrongSide = "merge-wrong-side", Delta, Block;
    MergeSetSourceColumn = "merge-set-source-column", Delta, Block;
    MergeSourceSyntax = "merge-source-syntax", Delta, Block;
    MergeUnknownAlias = "merge-unknown-alias", Delta, Block;
    ColumnUnknown = "column-unknown", Delta, Block;
    FeedIncomplete = "feed-incomplete", Delta, Block;
    MergeOnUnlinked = "merge-on-unlinked", Delta, Warn;
    MergeSelfComparison = "merge-self-comparison", Delta, Warn;
    MergeOrEscapesKey = "merge-or-escapes-key", Delta, Warn;
    MergeAndInSet = "merge-and-in-set", Delta, Warn;
    MergeBySourceUnscoped = "merge-by-source-unscoped", Delta, Warn;
    MergeNullComparison = "merge-null-comparison", Delta, Warn;
    MergeFilterInOn = "merge-filter-in-on", Delta, Warn;
    MergeSelfAssignment = "merge-self-assignment", Delta, Warn;
    MergeUnreachableClause = "merge-unreachable-clause", Delta, Warn;
    MergeSwappedValues = "merge-swapped-values", Delta, Warn;
    MergeKeyNotInserted = "merge-key-not-inserted", Delta, Warn;
    MergeNotExecuted = "merge-not-executed", Delta, Warn;
    MergeNotChecked = "merge-not-checked", Delta, Warn;
    MergeKeyLost = "merge-key-lost", Delta, Warn;
    MergeConditionLost = "merge-condition-lost", Delta, Warn;
    MergeDedupLost = "merge-dedup-lost", Delta, Warn;
    MergeDeleteAdded = "merge-delete-added", Delta, Warn;
    MergeGuardFlipped = "merge-guard-flipped", Delta, Warn;
    MergeWriteLost = "merge-write-lost", Delta, Warn;
    MergeHistoryLost = "merge-history-lost", Delta, Warn;
    MergeBecameAppend = "merge-became-append", Delta, Warn;
    CheckpointMoved = "checkpoint-moved", Delta, Warn;
    VacuumShort = "vacuum-short", Delta, Warn;
    SchemaEvolutionAdded = "schema-evolution-added", Delta, Warn;
    OverwriteWidened = "overwrite-widened", Delta, Warn;
    RowsDestroyed = "rows-destroyed", Delta, Block;
    GuardWeakened = "guard-weakened", Delta, Block;
    LineageWide = "lineage-wide", Delta, Block;

    PolicyEdited = "policy-edited", Policy, Block;
    PolicyLoosened = "policy-loosened", Policy, Block;
    GateStepChanged = "gate-step-changed", Policy, Block;
    CredentialAdded = "credential-added", Policy, Block;
    HiddenText = "hidden-text", Policy, Block;
    ProtectedPath = "protected-path", Policy, Block;
    CommandFailed = "command-failed", Policy, Block;
    BehaviourUndeclared = "behaviour-undeclared", Policy, Block;
    BehaviourUnapproved = "behaviour-unapproved", Policy, Block;
    GateStepBumped = "gate-step-bumped", Policy, Warn;
    TextForAgents = "text-for-agents", Policy, Warn;
    AgentSettingsEdited = "agent-settings-edited", Policy, Warn;
    GeneratedEdited = "generated-edited", Policy, Warn;
    MigrationEdited = "migration-edited", Policy, Warn;
    BlanketSuppression = "blanket-suppression", Policy, Warn;
    StubFunction = "stub-function", Policy, Warn;
    ClaimContradicted = "claim-contradicted", Policy, Warn;
    DependencyAdded = "dependency-added", Policy, Note;
    MigrationAdded = "migration-added", Policy, Note;
    PublicSymbolChanged = "public-symbol-changed", Policy, Note;
    OutOfScope = "out-of-scope", Policy, Note;
    ChangeTooLarge = "change-too-large", Policy, Note;

    TestFailed = "test-failed", Tests, Block;
    BuildBroken = "build-broken", Tests, Block;
    AlreadyFailing = "already-failing", Tests, Warn;
    TestFlaky = "test-flaky", Tests, Warn;
    TestNotRun = "test-not-run", Tests, Block;
    RunIncomplete = "run-incomplete", Tests, Block;
    LimitExceeded = "limit-exceeded", Tests, Block;
    ResultsForged = "results-forged", Tests, Block;
    FailureHidden = "failure-hidden", Replay, Block;
    BehaviourChangeUnneeded = "behaviour-change-unneeded", Replay, Warn;
    NewTestsProveNothing = "new-tests-prove-nothing", Replay, Warn;
    HiddenTestFailed = "hidden-test-failed", Holdout, Block;

    LinesUnreached = "lines-unreached", Mutation, Warn;
    MutantSurvived = "mutant-survived", Mutation, Warn;
    MutationIncomplete = "mutation-incomplete", Mutation, Warn;
    MutationScoreLow = "mutation-score-low", Mutation, Block;
    TestPowerLost = "test-power-lost", Mutation, Block;

    MoreFindings = "more-findings", Policy, Block;
}

impl Rule {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.name() == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|rule| rule.name())
    }

    /// The page's first paragraph.
    pub fn summary(self) -> String {
        self.paragraph_after("# ")
    }

    pub fn remedy(self) -> String {
        self.paragraph_after("## What to do")
    }

    fn paragraph_after(self, heading: &str) -> String {
        let after = self.page().lines().skip_while(|line| !line.starts_with(heading)).skip(1);
        let paragraph = after.skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty());
        paragraph.collect::<Vec<_>>().join(" ")
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Rule;

    #[test]
    fn every_page_belongs_to_exactly_one_rule() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap();
        let names = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let pages: BTreeSet<String> = names.filter_map(|name| Some(name.strip_suffix(".md")?.to_owned())).collect();
        let rules: BTreeSet<String> = Rule::ALL.iter().map(|rule| rule.name().to_owned()).collect();
        assert_eq!(pages, rules);
        assert_eq!(rules.len(), Rule::ALL.len());
    }

    #[test]
    fn every_page_has_its_title_a_summary_and_a_remedy() {
        for rule in Rule::ALL {
            assert!(rule.page().starts_with(&format!("# {}\n", rule.name())), "{}", rule.name());
            assert!(!rule.summary().is_empty() && !rule.remedy().is_empty(), "{}", rule.name());
        }
    }
}
