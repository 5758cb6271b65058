//! Every partition seen in a table's manifests, numbered so that files can be grouped by an index.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use hashbrown::HashMap;
use icesonde_core::selection::{PartitionCondition, PartitionSelection};
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::{Manifest, StoredPartitionField};
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::{PartitionSpec, Transform};
use icesonde_spec::value_kind::ValueKind;

use crate::columns::KnownColumns;

/// A tuple of partition values under one spec. Equal values under two specs are two partitions.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Partition {
    /// The partition spec that the values belong to.
    pub spec_id: i32,
    /// One value for each field of the spec's [`SpecLayout`]. `None` is null.
    pub values: Vec<Option<Datum>>,
}

/// A spec's fields, less the void ones, which tell no partitions apart.
pub struct SpecLayout {
    /// The spec in words, such as `day(ts), bucket(16, id)`.
    pub label: String,
    /// The fields, in the spec's order.
    pub fields: Vec<LayoutField>,
}

/// A partition field, with what is needed to find and to show its values.
pub struct LayoutField {
    /// The partition field's id. It is `None` only if the metadata lacks the spec and the manifest
    /// gives no id.
    pub id: Option<i32>,
    /// The field's index in its whole spec, where the void fields count too.
    position: usize,
    /// The partition field's own name, such as `ts_day`.
    pub name: String,
    /// How the field's values are written as text.
    pub kind: ValueKind,
}

impl LayoutField {
    /// Returns the condition that selects just this value of the field.
    pub fn condition(&self, value: Option<&Datum>) -> PartitionCondition {
        match value {
            Some(value) => PartitionCondition::Is(self.kind.text(value)),
            None => PartitionCondition::Null,
        }
    }

    /// Finds the field among those that a manifest stores: by id, else by name, else by position.
    fn position_in(&self, stored: &[StoredPartitionField]) -> Option<usize> {
        let by_id = stored
            .iter()
            .position(|field| field.id.is_some() && field.id == self.id);
        let by_name = || stored.iter().position(|field| field.name == self.name);
        let by_position = (self.position < stored.len()).then_some(self.position);
        by_id.or_else(by_name).or(by_position)
    }
}

const CHUNK_LENGTH: usize = 1024;

/// The partitions seen so far, by id. It is cheap to clone, so that an answer can keep the
/// numbering that it started with.
#[derive(Clone)]
pub struct Partitions {
    layouts: BTreeMap<i32, Arc<SpecLayout>>,
    /// The partitions in order of id. Clones share the chunks, so adding a partition copies only
    /// the last.
    chunks: Vec<Arc<Vec<Arc<Partition>>>>,
}

/// Gives each distinct partition an id, in the order in which manifests bring them.
pub(crate) struct PartitionIndex {
    pub partitions: Partitions,
    ids: HashMap<Arc<Partition>, u32>,
}

impl PartitionIndex {
    /// Lays out each of the table's specs, with no partitions yet.
    pub(crate) fn new(metadata: &TableMetadata, columns: &KnownColumns) -> Self {
        let specs = metadata.partition_specs.iter();
        let layouts = specs.map(|spec| (spec.spec_id, spec_layout(spec, columns)));
        Self {
            partitions: Partitions {
                layouts: layouts.collect(),
                chunks: Vec::new(),
            },
            ids: HashMap::new(),
        }
    }

    /// Takes the manifest's tuples and renumbers its `partition` column to the table's ids. It
    /// fails if the entries lack a field of the spec.
    pub(crate) fn register(&mut self, manifest: &mut Manifest, spec_id: i32) -> Result<()> {
        let stored = &manifest.partition_fields;
        let layout = self
            .partitions
            .layouts
            .entry(spec_id)
            .or_insert_with(|| unlisted_layout(stored))
            .clone();

        let mut positions = Vec::new();
        if !manifest.is_empty() {
            for field in &layout.fields {
                let Some(position) = field.position_in(stored) else {
                    let name = &field.name;
                    let detail = format!(
                        "the manifest's entries are missing the field {name} of partition spec \
                         {spec_id}"
                    );
                    return Err(Problem::new(Cause::Corrupt, detail));
                };
                positions.push(position);
            }
        }

        let mut ids = Vec::new();
        for tuple in std::mem::take(&mut manifest.partition_tuples) {
            let values = layout
                .fields
                .iter()
                .zip(&positions)
                .map(|(field, position)| {
                    let stored_value = tuple.get(*position)?.clone()?;
                    Some(field.kind.partition_value(stored_value))
                });
            let partition = Arc::new(Partition {
                spec_id,
                values: values.collect(),
            });
            let id = self
                .ids
                .entry(partition)
                .or_insert_with_key(|new| self.partitions.push(new.clone()));
            ids.push(*id);
        }
        manifest.renumber_partitions(|number| ids[number as usize]);
        Ok(())
    }
}

fn spec_layout(spec: &PartitionSpec, columns: &KnownColumns) -> Arc<SpecLayout> {
    let fields = spec
        .fields
        .iter()
        .enumerate()
        .filter(|(_, field)| field.term.transform != Transform::Void)
        .map(|(position, field)| LayoutField {
            id: Some(field.field_id),
            position,
            name: field.name.clone(),
            kind: columns.partition_kind(field),
        });
    Arc::new(SpecLayout {
        label: columns.spec_label(spec),
        fields: fields.collect(),
    })
}

/// Lays out a spec that the table's metadata no longer has. Its values are shown as stored.
fn unlisted_layout(stored: &[StoredPartitionField]) -> Arc<SpecLayout> {
    let fields = stored
        .iter()
        .enumerate()
        .map(
            |(position, StoredPartitionField { id, name })| LayoutField {
                id: *id,
                position,
                name: name.clone(),
                kind: ValueKind::Opaque,
            },
        );
    Arc::new(SpecLayout {
        label: "not in the table's metadata".to_owned(),
        fields: fields.collect(),
    })
}

impl Partitions {
    /// Returns the number of partitions, whose ids run from 0 up to it.
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |last| {
            (self.chunks.len() - 1) * CHUNK_LENGTH + last.len()
        })
    }

    /// Whether no manifest with an entry had been read when this was taken.
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Adds a partition, and returns its id.
    fn push(&mut self, partition: Arc<Partition>) -> u32 {
        match self.chunks.last_mut() {
            Some(last) if last.len() < CHUNK_LENGTH => Arc::make_mut(last).push(partition),
            _ => self.chunks.push(Arc::new(vec![partition])),
        }
        self.len() as u32 - 1
    }

    /// Returns the partition with this id, which must be below [`Self::len`].
    pub fn get(&self, id: u32) -> &Partition {
        &self.chunks[id as usize / CHUNK_LENGTH][id as usize % CHUNK_LENGTH]
    }

    /// Returns a spec's layout, or `None` if neither the metadata nor a manifest has named the
    /// spec.
    pub fn layout(&self, spec_id: i32) -> Option<&SpecLayout> {
        self.layouts.get(&spec_id).map(|layout| &**layout)
    }

    /// Returns a spec's fields that are not void. An unknown spec has none.
    pub fn fields(&self, spec_id: i32) -> &[LayoutField] {
        self.layout(spec_id).map_or(&[], |layout| &layout.fields)
    }

    /// Returns a partition's value for a field, which is `Some(None)` for null, and `None` if its
    /// spec lacks the field.
    pub fn value(&self, id: u32, field_id: i32) -> Option<Option<&Datum>> {
        let Partition { spec_id, values } = self.get(id);
        let fields = self.fields(*spec_id);
        let position = fields.iter().position(|field| field.id == Some(field_id))?;
        Some(values[position].as_ref())
    }

    /// Gives a cached manifest partition tuples and numbers of its own again, so that another
    /// table's cache can take it.
    pub fn unregister(&self, manifest: &mut Manifest) {
        let Some(first) = manifest.partition.first() else {
            return;
        };
        let fields = self.fields(self.get(*first).spec_id);
        manifest.partition_fields = fields
            .iter()
            .map(|field| StoredPartitionField {
                id: field.id,
                name: field.name.clone(),
            })
            .collect();

        let mut tuples = Vec::new();
        let mut tuple_indexes = HashMap::new();
        manifest.renumber_partitions(|id| {
            *tuple_indexes.entry(id).or_insert_with(|| {
                tuples.push(self.get(id).values.clone());
                tuples.len() as u32 - 1
            })
        });
        manifest.partition_tuples = tuples;
    }

    /// Returns the selection of just this partition.
    pub fn selection(&self, id: u32) -> PartitionSelection {
        let Partition { spec_id, values } = self.get(id);
        let terms = self
            .fields(*spec_id)
            .iter()
            .zip(values)
            .map(|(field, value)| (field.name.clone(), field.condition(value.as_ref())));
        PartitionSelection {
            spec_id: *spec_id,
            terms: terms.collect(),
        }
    }

    /// Returns, by id, each partition's rank in the order of specs and then values.
    pub fn ranks(&self) -> Vec<u32> {
        let mut order: Vec<_> = (0..self.len() as u32).collect();
        order.sort_unstable_by_key(|id| self.get(*id));
        let mut ranks = vec![0; order.len()];
        for (id, rank) in order.into_iter().zip(0..) {
            ranks[id as usize] = rank;
        }
        ranks
    }

    /// Returns whether each partition is selected, by id. It fails if the selection names a field
    /// or a value that its spec cannot have.
    pub(crate) fn selected(&self, selection: &PartitionSelection) -> Result<Vec<bool>> {
        let spec_id = selection.spec_id;
        let fields = self.fields(spec_id);
        let mut ranges = Vec::new();
        for (name, condition) in &selection.terms {
            let position = fields
                .iter()
                .position(|field| field.name == *name)
                .ok_or_else(|| {
                    invalid_selection(format!("partition spec {spec_id} has no field {name}"))
                })?;
            ranges.push((position, selected_range(&fields[position], condition)?));
        }

        let is_selected = |partition: &Arc<Partition>| {
            partition.spec_id == spec_id
                && ranges
                    .iter()
                    .all(|(position, range)| range.contains(&partition.values[*position]))
        };
        let partitions = self.chunks.iter().flat_map(|chunk| chunk.iter());
        Ok(partitions.map(is_selected).collect())
    }
}

/// Returns the values of `field` that a condition selects, where `None` is null.
fn selected_range(
    field: &LayoutField,
    condition: &PartitionCondition,
) -> Result<RangeInclusive<Option<Datum>>> {
    let parse = |text: &str| match field.kind.parse(text) {
        Some(value) => Ok(Some(value)),
        None => Err(invalid_selection(format!(
            "{text} is not a valid value of {}",
            field.name
        ))),
    };
    Ok(match condition {
        PartitionCondition::Null => None..=None,
        PartitionCondition::Is(value) => parse(value)?..=parse(value)?,
        PartitionCondition::Between(from, to) => parse(from)?..=parse(to)?,
    })
}

fn invalid_selection(detail: String) -> Problem {
    Problem::new(Cause::BadInput, detail).with_remedy("Clear the partition selection.")
}
