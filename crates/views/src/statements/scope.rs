//! Writes conditions that select some partitions, and as few others as an engine's WHERE allows.
//!
//! Trino takes only a condition that it can enforce by partition under each spec in use, with one
//! set of values for each column. So each partition is taken as a point, with an axis for each
//! partition field. The points are gathered into boxes, and each box is one statement there.

mod boxes;

use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::amount::saturating_sum;
use icesonde_core::quoting::Engine;
use icesonde_core::units::{count, counted};
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::periods::partition_period;
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::{Term, Transform};

use self::boxes::{
    PartitionBox, PartitionPoint, bounding_box, box_contains, divide_box, merge_into_boxes,
};

/// More boxes than this are replaced by the one box around them all.
const MAX_BOXES: usize = 12;
/// A box with more runs of values than this on one axis is widened on that axis.
const MAX_TERMS: usize = 200;
/// Boxes are not divided into more than this many, as each is a statement.
const MAX_PARTS: usize = 200;

/// A partition field that the chosen partitions all have, and that a condition can test.
struct Axis<'a> {
    term: &'a Term,
    source_id: i32,
    /// The field's values in all the partitions that hold data, sorted. `None` is null.
    values: Vec<Option<&'a Datum>>,
    /// Whether each value stands for a stretch of time. If not, each is the column's own value.
    is_time: bool,
}

/// Values that follow each other on an axis of time, or a single value on any other axis.
struct ValueRun<'a> {
    first: &'a Datum,
    last: &'a Datum,
}

/// The conditions that come closest to selecting some partitions.
pub(crate) struct PartitionScope<'a> {
    context: &'a SnapshotContext<'a>,
    axes: Vec<Axis<'a>>,
    boxes: Vec<PartitionBox>,
    /// The id and the point of each partition that holds data.
    points: Vec<(u32, PartitionPoint)>,
    /// How many partitions were asked for.
    pub asked: u64,
    /// The ids of the partitions with data that the conditions select.
    pub covered: BTreeSet<u32>,
}

/// Finds a partition's value for a term: `None` if its spec lacks that, and `Some(None)` if null.
fn partition_value<'a>(
    context: &'a SnapshotContext,
    term: &Term,
    partition: u32,
) -> Option<Option<&'a Datum>> {
    let spec = context.spec_of(partition)?;
    let field = spec.fields.iter().find(|field| field.term == *term)?;
    context.live.partitions.value(partition, field.field_id)
}

/// Tells whether the spec of each of the snapshot's manifests has the term, and the default spec
/// too, in which one statement may write what the next must select from.
fn is_in_every_spec(context: &SnapshotContext, term: &Term) -> bool {
    let mut spec_ids = context
        .manifest_list
        .iter()
        .filter_map(|file| file.partition_spec_id)
        .chain([context.table.metadata.default_spec_id]);
    spec_ids.all(|id| {
        let spec = context.table.metadata.partition_spec(id);
        spec.is_some_and(|spec| spec.fields.iter().any(|field| field.term == *term))
    })
}

impl<'a> Axis<'a> {
    /// Makes the axis of a term, or returns `None` if the engine cannot select `chosen` by it.
    fn new(
        context: &'a SnapshotContext,
        term: &'a Term,
        chosen: &BTreeSet<u32>,
        engine: Engine,
    ) -> Option<Self> {
        let table = context.table;
        let [source_id] = term.source_ids[..] else {
            return None;
        };
        let column = table.columns.get(source_id)?;
        if column.is_nested || column.is_dropped {
            return None;
        }
        if chosen
            .iter()
            .any(|id| partition_value(context, term, *id).is_none())
        {
            return None;
        }
        if engine != Engine::Spark && !is_in_every_spec(context, term) {
            return None;
        }

        let values: BTreeSet<_> = context
            .all_partitions()
            .filter_map(|(id, _)| partition_value(context, term, id))
            .collect();
        let kind = table.columns.kind(source_id);
        let dialect = EngineDialect {
            engine: Engine::Trino,
        };
        let is_time = values.iter().flatten().all(|value| {
            partition_period(table, term, value).is_some_and(|period| {
                [period.start, period.end]
                    .iter()
                    .all(|end| dialect.time_literal(kind, *end).is_some())
            })
        });
        let is_literal = term.transform == Transform::Identity
            && values
                .iter()
                .flatten()
                .all(|value| dialect.literal(kind, value).is_some());
        (is_time || is_literal).then(|| Self {
            term,
            source_id,
            values: Vec::from_iter(values),
            is_time,
        })
    }

    /// Finds the index of a partition's value, or returns `None` if the axis does not have it.
    fn index_of(&self, context: &SnapshotContext, partition: u32) -> Option<usize> {
        let value = partition_value(context, self.term, partition)?;
        self.values.binary_search(&value).ok()
    }

    /// Groups the values with these indexes into runs, and leaves out null.
    fn runs(&self, indexes: &BTreeSet<usize>) -> Vec<ValueRun<'a>> {
        let not_null: Vec<_> = indexes
            .iter()
            .copied()
            .filter(|index| self.values[*index].is_some())
            .collect();
        not_null
            .chunk_by(|index, next| self.is_time && index + 1 == *next)
            .filter_map(|run| {
                Some(ValueRun {
                    first: self.values[*run.first()?]?,
                    last: self.values[*run.last()?]?,
                })
            })
            .collect()
    }

    /// Includes more values, so that their condition is short: all between two times, or else all.
    fn widen(&self, indexes: &mut BTreeSet<usize>) {
        let range = match (indexes.first(), indexes.last()) {
            (Some(first), Some(last)) if self.is_time => *first..last + 1,
            _ => 0..self.values.len(),
        };
        *indexes = range.collect();
    }

    /// Writes the condition for the values with these indexes.
    ///
    /// It returns `None` if they are all the values, or if the dialect cannot write one of them.
    fn condition(
        &self,
        context: &SnapshotContext,
        dialect: EngineDialect,
        indexes: &BTreeSet<usize>,
    ) -> Option<String> {
        if indexes.len() >= self.values.len() {
            return None;
        }
        let table = context.table;
        let name = dialect.column_path(&table.metadata, self.source_id)?;
        let kind = table.columns.kind(self.source_id);

        let mut alternatives = Vec::new();
        if indexes.iter().any(|index| self.values[*index].is_none()) {
            alternatives.push(format!("{name} IS NULL"));
        }
        if self.is_time {
            for run in self.runs(indexes) {
                let start = partition_period(table, self.term, run.first)?.start;
                let end = partition_period(table, self.term, run.last)?.end;
                let start = dialect.time_literal(kind, start)?;
                let end = dialect.time_literal(kind, end)?;
                alternatives.push(format!("{name} >= {start} AND {name} < {end}"));
            }
        } else {
            let mut literals = Vec::new();
            for run in self.runs(indexes) {
                literals.push(dialect.literal(kind, run.first)?);
            }
            match &literals[..] {
                [] => {}
                [only] => alternatives.push(format!("{name} = {only}")),
                several => alternatives.push(format!("{name} IN ({})", several.join(", "))),
            }
        }

        Some(match &alternatives[..] {
            [only] => only.clone(),
            several => format!("({})", any_of(several)),
        })
    }
}

/// Joins conditions with `OR`, and puts each of several in brackets.
pub(crate) fn any_of(conditions: &[String]) -> String {
    match conditions {
        [only] => only.clone(),
        several => format!("({})", several.join(") OR (")),
    }
}

impl<'a> PartitionScope<'a> {
    /// Works out how an engine can select `partitions`, by the fields of the newest of their specs.
    pub(crate) fn new(
        context: &'a SnapshotContext,
        partitions: &BTreeSet<u32>,
        engine: Engine,
    ) -> Self {
        let newest_spec = partitions
            .iter()
            .filter_map(|id| context.spec_of(*id))
            .max_by_key(|spec| spec.spec_id);
        let axes: Vec<_> = newest_spec
            .iter()
            .flat_map(|spec| &spec.fields)
            .filter_map(|field| Axis::new(context, &field.term, partitions, engine))
            .collect();

        let point_of = |id: u32| -> PartitionPoint {
            axes.iter().map(|axis| axis.index_of(context, id)).collect()
        };
        let asked_points: BTreeSet<Vec<usize>> = partitions
            .iter()
            .filter_map(|id| point_of(*id).into_iter().collect())
            .collect();
        let all_points: Vec<_> = context
            .all_partitions()
            .map(|(id, _)| (id, point_of(id)))
            .collect();
        let partitions_in = |boxes: &[PartitionBox]| -> Vec<u32> {
            all_points
                .iter()
                .filter(|(_, point)| boxes.iter().any(|candidate| box_contains(candidate, point)))
                .map(|(id, _)| *id)
                .collect()
        };

        // One box takes the place of several if they are too many, or if it selects no more.
        let mut boxes = merge_into_boxes(&asked_points, axes.len());
        let single_box = vec![bounding_box(&asked_points, axes.len())];
        if boxes.len() > MAX_BOXES
            || (boxes.len() > 1 && partitions_in(&single_box).len() == partitions_in(&boxes).len())
        {
            boxes = single_box;
        }
        for partition_box in &mut boxes {
            for (indexes, axis) in partition_box.iter_mut().zip(&axes) {
                if axis.runs(indexes).len() > MAX_TERMS {
                    axis.widen(indexes);
                }
            }
        }

        let covered = BTreeSet::from_iter(partitions_in(&boxes));
        Self {
            context,
            axes,
            boxes,
            points: all_points,
            asked: partitions.len() as u64,
            covered,
        }
    }

    /// Divides the boxes so that the partitions of each weigh at most `limit`, and returns whether
    /// they now do. The same partitions stay covered.
    pub(crate) fn divide(&mut self, weights: &BTreeMap<u32, u64>, limit: u64) -> bool {
        let mut parts = Vec::new();
        let mut fits = true;
        for partition_box in &self.boxes {
            let points = self
                .points
                .iter()
                .filter(|(_, point)| box_contains(partition_box, point))
                .filter_map(|(id, point)| Some((point, *weights.get(id)?)));
            fits &= divide_box(partition_box, &Vec::from_iter(points), 0, limit, &mut parts);
        }
        if parts.len() > MAX_PARTS {
            return false;
        }
        self.boxes = parts;
        fits
    }

    /// Returns the size in bytes of the data files in the partitions that the conditions select.
    pub(crate) fn covered_bytes(&self) -> u64 {
        let partitions = self.context.all_partitions();
        let covered = partitions.filter(|(id, _)| self.covered.contains(id));
        saturating_sum(covered.flat_map(|(_, files)| files).map(|file| file.size))
    }

    /// Says that the conditions cover more than was asked for. It is empty if they do not.
    pub(crate) fn note(&self) -> String {
        let covered = self.covered.len() as u64;
        if covered <= self.asked {
            return String::new();
        }
        format!(
            "The statement covers {}, although the rewrite is needed in only {}, because this \
             engine accepts no narrower condition.",
            counted(covered, "partition"),
            count(self.asked)
        )
    }

    /// Writes one condition for each box. There are none if a box takes in the whole table.
    pub(crate) fn conditions(&self, dialect: EngineDialect) -> Vec<String> {
        let mut conditions = Vec::new();
        for partition_box in &self.boxes {
            let parts: Vec<_> = self
                .axes
                .iter()
                .zip(partition_box)
                .filter_map(|(axis, indexes)| axis.condition(self.context, dialect, indexes))
                .collect();
            if parts.is_empty() {
                return Vec::new();
            }
            conditions.push(parts.join(" AND "));
        }
        conditions
    }
}

/// Repeats a statement with each condition as its `WHERE`. With none, it is for the whole table.
pub(super) fn once_per_condition(statement: String, conditions: &[String]) -> Vec<String> {
    if conditions.is_empty() {
        return vec![statement];
    }
    conditions
        .iter()
        .map(|condition| format!("{statement}\n  WHERE {condition}"))
        .collect()
}
