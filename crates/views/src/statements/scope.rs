//! Conditions that select some partitions, and as few others as every engine's WHERE allows.
//!
//! Trino takes only a condition that it can enforce by partition under each spec in use, with one set of values for
//! each column. So the partitions are gathered into boxes, and each box is one statement there.

use std::collections::{BTreeMap, BTreeSet};

use icesonde_core::quoting::Engine;
use icesonde_dialect::engine_dialect::EngineDialect;
use icesonde_maintenance::context::SnapshotContext;
use icesonde_maintenance::periods::period;
use icesonde_spec::datum::Datum;
use icesonde_spec::partition::Term;

const MAX_BOXES: usize = 12;
const MAX_TERMS: usize = 200;

/// For each axis, places among its values.
type PartitionBox = Vec<BTreeSet<usize>>;

/// A partition field that the chosen partitions all have.
struct Axis<'a> {
    term: &'a Term,
    /// All that hold data, sorted.
    values: Vec<Option<&'a Datum>>,
    is_time: bool,
}

pub(crate) struct PartitionScope<'a> {
    context: &'a SnapshotContext<'a>,
    axes: Vec<Axis<'a>>,
    boxes: Vec<PartitionBox>,
    /// How many partitions were asked for, and how many the conditions select.
    pub asked: u64,
    pub covered: u64,
    /// Those of the partitions that the conditions select.
    pub covered_specs: BTreeSet<i32>,
}

fn value_of<'a>(
    context: &'a SnapshotContext,
    term: &Term,
    partition: u32,
) -> Option<Option<&'a Datum>> {
    let field = context
        .spec_of(partition)?
        .fields
        .iter()
        .find(|field| field.term == *term)?;
    context.live.partitions.value(partition, field.field_id)
}

impl<'a> Axis<'a> {
    fn new(
        context: &'a SnapshotContext,
        term: &'a Term,
        chosen: &BTreeSet<u32>,
        engine: Engine,
    ) -> Option<Self> {
        let (table, [source]) = (context.table, &term.source_ids[..]) else {
            return None;
        };
        table
            .columns
            .get(*source)
            .filter(|column| !column.is_nested && !column.is_dropped)?;
        let mut specs = context
            .list
            .iter()
            .filter_map(|file| file.partition_spec_id)
            .map(|id| table.metadata.partition_spec(id));
        let is_in_every_spec = specs.all(|spec| {
            spec.is_some_and(|spec| spec.fields.iter().any(|field| field.term == *term))
        });
        let is_in_chosen = chosen
            .iter()
            .all(|id| value_of(context, term, *id).is_some());
        (is_in_chosen && (is_in_every_spec || engine == Engine::Spark)).then_some(())?;
        let values: BTreeSet<_> = context
            .all_partitions()
            .filter_map(|(id, _)| value_of(context, term, id))
            .collect();
        let (kind, dialect) = (table.columns.kind(*source), EngineDialect(Engine::Trino));
        let is_period = |value: &&Datum| {
            period(table, term, value)
                .is_some_and(|ends| ends.iter().all(|end| dialect.time(kind, *end).is_some()))
        };
        let is_time = values.iter().flatten().all(is_period);
        let is_identity = term.transform == icesonde_spec::partition::Transform::Identity;
        let is_literal = is_identity
            && values
                .iter()
                .flatten()
                .all(|value| dialect.literal(kind, value).is_some());
        (is_time || is_literal).then(|| Self {
            term,
            values: Vec::from_iter(values),
            is_time,
        })
    }

    /// Of places that follow each other, less the null.
    fn runs(&self, places: &BTreeSet<usize>) -> Vec<[&'a Datum; 2]> {
        let places = Vec::from_iter(
            places
                .iter()
                .copied()
                .filter(|place| self.values[*place].is_some()),
        );
        let runs = places.chunk_by(|a, b| self.is_time && a + 1 == *b);
        runs.filter_map(|engine_statement| {
            Some([
                self.values[*engine_statement.first()?]?,
                self.values[*engine_statement.last()?]?,
            ])
        })
        .collect()
    }

    /// `None` if that is all of them.
    fn condition(
        &self,
        context: &SnapshotContext,
        dialect: EngineDialect,
        places: &BTreeSet<usize>,
    ) -> Option<String> {
        let source = *self
            .term
            .source_ids
            .first()
            .filter(|_| places.len() < self.values.len())?;
        let (name, kind, runs) = (
            dialect.column(&context.table.metadata, source)?,
            context.table.columns.kind(source),
            self.runs(places),
        );
        let mut terms = Vec::from_iter(
            places
                .iter()
                .any(|place| self.values[*place].is_none())
                .then(|| format!("{name} IS NULL")),
        );
        if self.is_time {
            for [first, last] in runs {
                let end = |value, which: usize| {
                    dialect.time(kind, period(context.table, self.term, value)?[which])
                };
                terms.push(format!(
                    "{name} >= {} AND {name} < {}",
                    end(first, 0)?,
                    end(last, 1)?
                ));
            }
        } else {
            match &runs
                .iter()
                .map(|[value, _]| dialect.literal(kind, value))
                .collect::<Option<Vec<_>>>()?[..]
            {
                [] => {}
                [only] => terms.push(format!("{name} = {only}")),
                several => terms.push(format!("{name} IN ({})", several.join(", "))),
            }
        }
        Some(if terms.len() == 1 {
            terms.concat()
        } else {
            format!("({})", any_of(&terms))
        })
    }
}

pub(crate) fn any_of(conditions: &[String]) -> String {
    if conditions.len() == 1 {
        conditions.concat()
    } else {
        format!("({})", conditions.join(") OR ("))
    }
}

impl<'a> PartitionScope<'a> {
    pub(crate) fn new(
        context: &'a SnapshotContext,
        partitions: &BTreeSet<u32>,
        engine: Engine,
    ) -> Self {
        let spec = partitions
            .iter()
            .filter_map(|id| context.spec_of(*id))
            .max_by_key(|spec| spec.spec_id);
        let axes: Vec<_> = spec
            .iter()
            .flat_map(|spec| &spec.fields)
            .filter_map(|field| Axis::new(context, &field.term, partitions, engine))
            .collect();
        // A partition of a spec that lacks a field may hold any of its values.
        let point = |id: u32| {
            Vec::from_iter(axes.iter().map(|axis| {
                axis.values
                    .binary_search(&value_of(context, axis.term, id)?)
                    .ok()
            }))
        };
        let points: BTreeSet<Vec<usize>> = partitions
            .iter()
            .filter_map(|id| point(*id).into_iter().collect())
            .collect();
        let mut boxes: Vec<PartitionBox> = points
            .iter()
            .map(|point| point.iter().map(|place| [*place].into()).collect())
            .collect();
        for axis in 0..axes.len() {
            let mut joined = BTreeMap::<PartitionBox, BTreeSet<usize>>::new();
            for mut one in boxes {
                let own = std::mem::take(&mut one[axis]);
                joined.entry(one).or_default().extend(own);
            }
            boxes = Vec::from_iter(joined.into_iter().map(|(mut one, own)| {
                one[axis] = own;
                one
            }));
        }
        let all: Vec<_> = context
            .all_partitions()
            .map(|(id, _)| (id, point(id)))
            .collect();
        let selected = |boxes: &[PartitionBox]| -> Vec<u32> {
            let holds = |one: &PartitionBox, point: &[Option<usize>]| {
                one.iter()
                    .zip(point)
                    .all(|(own, place)| place.is_none_or(|place| own.contains(&place)))
            };
            all.iter()
                .filter(|(_, point)| boxes.iter().any(|one| holds(one, point)))
                .map(|(id, _)| *id)
                .collect()
        };
        let covered = |boxes: &[PartitionBox]| selected(boxes).len();
        let hull =
            [Vec::from_iter((0..axes.len()).map(|axis| {
                points.iter().map(|point| point[axis]).collect()
            }))];
        if boxes.len() > MAX_BOXES || (boxes.len() > 1 && covered(&hull) == covered(&boxes)) {
            boxes = hull.into();
        }
        for (places, axis) in boxes
            .iter_mut()
            .flat_map(|one| one.iter_mut().zip(&axes))
            .filter(|(places, axis)| axis.runs(places).len() > MAX_TERMS)
        {
            let ends = places.first().zip(places.last()).filter(|_| axis.is_time);
            *places = ends
                .map_or(0..axis.values.len(), |(first, last)| *first..last + 1)
                .collect();
        }
        let covered_specs = selected(&boxes)
            .into_iter()
            .map(|id| context.live.partitions.get(id).spec_id)
            .collect();
        Self {
            asked: partitions.len() as u64,
            covered: covered(&boxes) as u64,
            covered_specs,
            context,
            axes,
            boxes,
        }
    }

    /// One for each box. Empty for the whole table.
    pub(crate) fn conditions(&self, dialect: EngineDialect) -> Vec<String> {
        let of_box = |one: &PartitionBox| {
            let parts: Vec<_> = self
                .axes
                .iter()
                .zip(one)
                .filter_map(|(axis, places)| axis.condition(self.context, dialect, places))
                .collect();
            (!parts.is_empty()).then(|| parts.join(" AND "))
        };
        self.boxes
            .iter()
            .map(of_box)
            .collect::<Option<_>>()
            .unwrap_or_default()
    }
}
