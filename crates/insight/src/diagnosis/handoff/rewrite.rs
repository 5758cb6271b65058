//! Rewriting data files.

use std::collections::BTreeSet;

use icesonde_protocol::change::Draft;
use icesonde_protocol::diagnosis::{Advice, Engine, Statements};
use icesonde_protocol::units::{count, counted};
use icesonde_spec::partition::{SortField, Term, Transform};

use super::scope::{Scope, any_of};
use super::{Dialect, Writer, for_each_engine, map, none, run, withheld};
use crate::diagnosis::case::Case;
use crate::diagnosis::models::bin_pack::{DELETE_FILES, MIN_INPUT_FILES, Planner, TARGET};
use crate::diagnosis::models::{other_writers, safeguards};

const MAX_LABELS: usize = 500;
const MOVES_ROWS: &str = "An engine would move rows from an older partition spec to the current one, out of reach of a running job that deletes by key. The page can rewrite them in place, or move them once that job has stopped.";

pub(crate) enum Order {
    BinPack,
    /// By the table's own order.
    Declared,
    Sort(Vec<SortField>),
    Z(Vec<i32>),
}

pub(crate) struct Rewrite {
    pub planner: Planner,
    pub order: Order,
    pub partitions: BTreeSet<u32>,
    /// Of the files that must be rewritten.
    pub largest: u64,
}

/// As Trino reads it, where MB is 1,048,576 bytes.
fn data_size(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("'{}MB'", bytes >> 20) } else { format!("'{bytes}B'") }
}

impl Order {
    /// Ascending, with nulls first.
    pub fn by_columns(ids: &[i32]) -> Self {
        let field = |id: &i32| SortField {
            term: Term { source_ids: vec![*id], transform: Transform::Identity },
            direction: "asc".to_owned(),
            null_order: "nulls-first".to_owned(),
        };
        Self::Sort(ids.iter().map(field).collect())
    }
}

/// As Spark's `sort_order` and the page's form take them.
fn sort_keys(case: &Case, dialect: Dialect, fields: &[SortField]) -> String {
    let key = |field: &SortField| {
        let term = dialect.term(&case.table.metadata, &field.term)?;
        Some(format!("{term} {} {}", field.direction.to_uppercase(), field.null_order.to_uppercase().replace('-', " ")))
    };
    Vec::from_iter(fields.iter().filter_map(key)).join(", ")
}

/// Spark's `remove-dangling-deletes` looks for a delete file's data only in its own spec. So it takes the equality
/// deletes of an unpartitioned spec for dangling, though they reach every spec.
pub(super) fn may_drop_dangling(case: &Case) -> bool {
    let is_global = |partition: u32| case.spec_of(partition).is_none_or(|spec| !spec.is_partitioned());
    case.table.metadata.partition_specs.len() == 1
        || !case.equality_deletes().into_iter().any(|place| is_global(case.live.partition(place)))
}

pub(super) fn specs_to_keep(case: &Case) -> Vec<i32> {
    other_writers::specs_to_keep(&case.table.metadata, case.live.spec_of_last_equality_delete())
}

impl Rewrite {
    /// Of every file in these partitions.
    pub fn all(case: &Case, order: Order, partitions: BTreeSet<u32>) -> Self {
        let files = case.all_partitions().filter(|(id, _)| partitions.contains(id)).flat_map(|(_, files)| files);
        let largest = files.map(|file| file.size).max().unwrap_or(0);
        Self {
            planner: Planner { rewrites_all: true, ..Planner::with_target(case.target_size()) },
            order,
            partitions,
            largest,
        }
    }

    pub fn statements(&self, case: &Case) -> Option<Statements> {
        self.statements_keeping(case, &specs_to_keep(case))
    }

    /// There are none that would move rows out of `kept_specs`.
    pub fn statements_keeping(&self, case: &Case, kept_specs: &[i32]) -> Option<Statements> {
        if let Some(reason) = safeguards::against_rewrite(case) {
            return withheld(case, &reason);
        }
        for_each_engine(case, |writer, _| self.advice(writer, kept_specs)).map(|all| all.or_commit(self.draft(case)))
    }

    /// Why no engine is to make it, as sentences.
    pub(super) fn refusal(&self, case: &Case, kept_specs: &[i32]) -> Option<String> {
        let is_kept = |id: &u32| kept_specs.contains(&case.live.partitions.get(*id).spec_id);
        match safeguards::against_rewrite(case) {
            Some(reason) => Some(super::sentences(&reason)),
            None => self.partitions.iter().any(is_kept).then(|| MOVES_ROWS.to_owned()),
        }
    }

    fn draft(&self, case: &Case) -> Draft {
        let names = |ids: &[i32]| {
            Vec::from_iter(ids.iter().filter_map(|id| Dialect(Engine::Trino).column(&case.table.metadata, *id)))
                .join(", ")
        };
        let (kind, by) = match &self.order {
            Order::BinPack => ("bin-pack", String::new()),
            Order::Declared => ("sort", String::new()),
            Order::Sort(fields) => {
                ("sort", sort_keys(case, Dialect(Engine::Trino), fields).replace(" ASC NULLS FIRST", ""))
            }
            Order::Z(ids) => ("z-order", names(ids)),
        };
        let options = self.planner.unusual().into_iter().filter(|_| matches!(self.order, Order::BinPack));
        let options = Vec::from_iter(options.map(|(name, value)| format!("{name}={value}"))).join("\n");
        let target = Some(self.planner.target).filter(|target| *target != case.target_size());
        let target = target.map(|size| size.to_string()).unwrap_or_default();
        let partitions = labels(case, &self.partitions);
        Draft::new(
            "optimize",
            [
                ("kind", kind.to_owned()),
                ("by", by),
                ("target", target),
                ("options", options),
                ("partitions", partitions),
            ],
        )
    }

    pub(super) fn advice(&self, writer: &Writer, kept_specs: &[i32]) -> Advice {
        if let Some(reason) = self.refusal(writer.case, kept_specs) {
            return none(&reason);
        }
        let scope = Scope::new(writer.case, &self.partitions, writer.dialect.0);
        if scope.covered_specs.iter().any(|id| kept_specs.contains(id)) {
            return none(MOVES_ROWS);
        }
        if scope.asked > 0 && scope.covered == 0 {
            return none("The partitions at fault hold no data file that could be rewritten.");
        }
        let (Writer { case, dialect, table }, conditions) = (writer, scope.conditions(writer.dialect));
        let wider = match scope.covered > scope.asked {
            true => format!(
                "It covers {}, though only {} of them need it: this engine takes no narrower condition.",
                counted(scope.covered, "partition"),
                count(scope.asked)
            ),
            false => String::new(),
        };
        let each = |statement: String| match conditions.is_empty() {
            true => vec![statement],
            false => conditions.iter().map(|condition| format!("{statement}\n  WHERE {condition}")).collect(),
        };
        match (dialect.0, &self.order) {
            (Engine::Spark, _) => run([self.call(writer, &conditions)], wider),
            (Engine::Trino, Order::Declared | Order::Sort(_) | Order::Z(_)) => {
                none("Trino sorts only within each file that it writes, which leaves the files' ranges overlapping.")
            }
            (Engine::Athena, Order::Declared | Order::Sort(_) | Order::Z(_)) => {
                none("Athena's OPTIMIZE only packs files, and does not sort them.")
            }
            (Engine::Trino | Engine::Athena, _) if case.table.metadata.format_version >= 3 => {
                none("This engine's manual has no compaction for format version 3.")
            }
            (Engine::Trino, _) => {
                let target = format!(
                    "SET SESSION {}.target_max_file_size = {}",
                    writer.catalog(),
                    data_size(self.planner.target)
                );
                let threshold = data_size(self.planner.min_size.max(self.largest.saturating_add(1)));
                let optimize = each(writer.execute(&format!("optimize(file_size_threshold => {threshold})")));
                run(
                    [target].into_iter().chain(optimize),
                    format!(
                        "Trino takes every file under the threshold, so it may rewrite more than is predicted. {wider}"
                    ),
                )
            }
            (Engine::Athena, _) if self.planner.rewrites_all => {
                none("Athena's OPTIMIZE cannot be made to rewrite files of a good size.")
            }
            (Engine::Athena, _) => {
                let thresholds = self.planner.unusual().into_iter().filter_map(|(option, value)| match option {
                    MIN_INPUT_FILES => Some(("optimize_rewrite_data_file_threshold", value)),
                    DELETE_FILES => Some(("optimize_rewrite_delete_file_threshold", value)),
                    _ => None,
                });
                let threshold = Some(Vec::from_iter(thresholds))
                    .filter(|all| !all.is_empty())
                    .map(|all| writer.set_properties(&all));
                let optimize = each(format!("OPTIMIZE {table} REWRITE DATA USING BIN_PACK"));
                run(
                    threshold.into_iter().chain(optimize),
                    format!("Athena takes no target size, and writes files of its own choosing. {wider}"),
                )
            }
        }
    }

    fn call(&self, writer: &Writer, conditions: &[String]) -> String {
        let Writer { case, dialect, .. } = writer;
        let names = |ids: &[i32]| Vec::from_iter(ids.iter().filter_map(|id| dialect.column(&case.table.metadata, *id)));
        let sort_order = match &self.order {
            Order::BinPack | Order::Declared => None,
            Order::Sort(fields) => Some(sort_keys(case, *dialect, fields)),
            Order::Z(ids) => Some(format!("zorder({})", names(ids).join(", "))),
        };
        let strategy = if matches!(self.order, Order::BinPack) { "'binpack'" } else { "'sort'" };
        let drops_deletes = (self.planner.delete_files == 1 && may_drop_dangling(case))
            .then(|| ("remove-dangling-deletes", "true".to_owned()));
        let options =
            [(TARGET, self.planner.target.to_string())].into_iter().chain(self.planner.unusual()).chain(drops_deletes);
        let arguments = [
            Some(("strategy", strategy.to_owned())),
            sort_order.map(|order| ("sort_order", dialect.string(&order))),
            (!conditions.is_empty()).then(|| ("where", dialect.string(&any_of(conditions)))),
            Some(map(options)),
        ];
        writer.call("rewrite_data_files", arguments.into_iter().flatten())
    }
}

/// For a form. Empty, which means all, where that is what they are or they would make too long a link.
pub(crate) fn labels(case: &Case, partitions: &BTreeSet<u32>) -> String {
    let chosen = case.all_partitions().filter(|(id, _)| partitions.contains(id));
    let labels = Vec::from_iter(chosen.map(|(id, _)| case.live.partitions.selection(id).label()));
    let is_listed = labels.len() < case.all_partitions().count() && labels.len() <= MAX_LABELS;
    if is_listed && !labels.iter().any(|label| label.contains(['\n', '\r'])) {
        labels.join("\n")
    } else {
        String::new()
    }
}
