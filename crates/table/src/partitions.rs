//! Every partition seen in a table's manifests, numbered so that files can be grouped by an index.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use icesonde_core::selection::{PartitionCondition, PartitionSelection};
use icesonde_core::{Cause, Problem, Result};
use icesonde_spec::datum::Datum;
use icesonde_spec::manifest::Manifest;
use icesonde_spec::metadata::TableMetadata;
use icesonde_spec::partition::Transform;
use icesonde_spec::value_kind::ValueKind;

use crate::columns::KnownColumns;

/// Equal values under two specs are two partitions.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Partition {
    pub spec_id: i32,
    /// One per field of the spec's [`SpecLayout`].
    pub values: Vec<Option<Datum>>,
}

/// A spec's fields, less the void ones, which tell no partitions apart.
pub struct SpecLayout {
    pub label: String,
    pub fields: Vec<LayoutField>,
}

pub struct LayoutField {
    pub id: Option<i32>,
    position: usize,
    pub name: String,
    pub kind: ValueKind,
}

impl LayoutField {
    pub fn term(&self, value: Option<&Datum>) -> PartitionCondition {
        value.map_or(PartitionCondition::Null, |value| {
            PartitionCondition::Is(self.kind.text(value))
        })
    }
}

const CHUNK_LENGTH: usize = 1024;

/// Cheap to clone, so that an answer can keep the numbering that it started with.
#[derive(Clone)]
pub struct Partitions {
    layouts: BTreeMap<i32, Arc<SpecLayout>>,
    /// Shared, so that adding a partition copies only the last.
    chunks: Vec<Arc<Vec<Arc<Partition>>>>,
}

pub struct PartitionIndex {
    pub partitions: Partitions,
    ids: HashMap<Arc<Partition>, u32>,
}

impl PartitionIndex {
    pub(crate) fn new(metadata: &TableMetadata, columns: &KnownColumns) -> Self {
        let layouts = metadata.partition_specs.iter().map(|spec| {
            let live = spec
                .fields
                .iter()
                .enumerate()
                .filter(|(_, field)| field.term.transform != Transform::Void);
            let fields = live.map(|(position, field)| LayoutField {
                id: Some(field.field_id),
                position,
                name: field.name.clone(),
                kind: columns.partition_kind(field),
            });
            (
                spec.spec_id,
                Arc::new(SpecLayout {
                    label: columns.spec_label(spec),
                    fields: fields.collect(),
                }),
            )
        });
        Self {
            partitions: Partitions {
                layouts: layouts.collect(),
                chunks: Vec::new(),
            },
            ids: HashMap::new(),
        }
    }

    /// Takes the manifest's tuples and renumbers its `partition` column to the table's ids.
    pub(crate) fn register(&mut self, manifest: &mut Manifest, spec_id: i32) -> Result<()> {
        let stored = &manifest.partition_fields;
        let layout = self
            .partitions
            .layouts
            .entry(spec_id)
            .or_insert_with(|| unlisted_layout(stored))
            .clone();
        let positions = layout.fields.iter().map(|field| {
            let by_id = stored
                .iter()
                .position(|(id, _)| id.is_some() && *id == field.id);
            let by_name = || stored.iter().position(|(_, name)| *name == field.name);
            by_id
                .or_else(by_name)
                .or((field.position < stored.len()).then_some(field.position))
                .ok_or_else(|| {
                    Problem::new(
                        Cause::Corrupt,
                        format!(
                            "its entries lack the field {} of spec {spec_id}",
                            field.name
                        ),
                    )
                })
        });
        let positions = if manifest.is_empty() {
            Vec::new()
        } else {
            positions.collect::<Result<Vec<_>>>()?
        };

        let mut ids = Vec::new();
        for tuple in std::mem::take(&mut manifest.partition_tuples) {
            let value = |(field, position): (&LayoutField, &usize)| {
                Some(field.kind.partition_value(tuple.get(*position)?.clone()?))
            };
            let partition = Arc::new(Partition {
                spec_id,
                values: layout.fields.iter().zip(&positions).map(value).collect(),
            });
            ids.push(*self.ids.entry(partition).or_insert_with_key(|new| {
                match self
                    .partitions
                    .chunks
                    .last_mut()
                    .filter(|last| last.len() < CHUNK_LENGTH)
                {
                    Some(last) => Arc::make_mut(last).push(new.clone()),
                    None => self.partitions.chunks.push(Arc::new(vec![new.clone()])),
                }
                self.partitions.len() as u32 - 1
            }));
        }
        manifest
            .partition
            .iter_mut()
            .for_each(|id| *id = ids[*id as usize]);
        Ok(())
    }
}

/// For a spec that the table's metadata no longer has: values are shown as stored.
fn unlisted_layout(stored: &[(Option<i32>, String)]) -> Arc<SpecLayout> {
    let fields = stored
        .iter()
        .enumerate()
        .map(|(position, (id, name))| LayoutField {
            id: *id,
            position,
            name: name.clone(),
            kind: ValueKind::Opaque,
        });
    Arc::new(SpecLayout {
        label: "not in the table's metadata".to_owned(),
        fields: fields.collect(),
    })
}

impl Partitions {
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |last| {
            (self.chunks.len() - 1) * CHUNK_LENGTH + last.len()
        })
    }

    pub fn get(&self, id: u32) -> &Partition {
        &self.chunks[id as usize / CHUNK_LENGTH][id as usize % CHUNK_LENGTH]
    }

    pub fn layout(&self, spec_id: i32) -> Option<&SpecLayout> {
        self.layouts.get(&spec_id).map(|layout| &**layout)
    }

    pub fn fields(&self, spec_id: i32) -> &[LayoutField] {
        self.layout(spec_id).map_or(&[], |layout| &layout.fields)
    }

    /// `None` if its spec lacks the field.
    pub fn value(&self, id: u32, field_id: i32) -> Option<Option<&Datum>> {
        let Partition { spec_id, values } = self.get(id);
        Some(
            values[self
                .fields(*spec_id)
                .iter()
                .position(|field| field.id == Some(field_id))?]
            .as_ref(),
        )
    }

    /// Undoes [`PartitionIndex::register`], so that another index can adopt the manifest.
    pub fn release(&self, manifest: &mut Manifest) {
        let Some(first) = manifest.partition.first() else {
            return;
        };
        let fields = self.fields(self.get(*first).spec_id);
        manifest.partition_fields = fields
            .iter()
            .map(|field| (field.id, field.name.clone()))
            .collect();
        let mut positions = HashMap::new();
        for id in &mut manifest.partition {
            *id = *positions.entry(*id).or_insert_with(|| {
                manifest.partition_tuples.push(self.get(*id).values.clone());
                manifest.partition_tuples.len() as u32 - 1
            });
        }
    }

    /// The selection of just this partition.
    pub fn selection(&self, id: u32) -> PartitionSelection {
        let Partition { spec_id, values } = self.get(id);
        let terms = self
            .fields(*spec_id)
            .iter()
            .zip(values)
            .map(|(field, value)| (field.name.clone(), field.term(value.as_ref())));
        PartitionSelection {
            spec_id: *spec_id,
            terms: terms.collect(),
        }
    }

    /// Each partition's place in the order of specs and then values.
    pub fn ranks(&self) -> Vec<u32> {
        let mut order: Vec<_> = (0..self.len() as u32).collect();
        order.sort_unstable_by_key(|id| self.get(*id));
        let mut ranks = vec![0; order.len()];
        order
            .iter()
            .zip(0..)
            .for_each(|(id, rank)| ranks[*id as usize] = rank);
        ranks
    }

    /// Whether each partition is selected.
    pub(crate) fn matching(&self, selection: &PartitionSelection) -> Result<Vec<bool>> {
        let unfit =
            |detail| Problem::new(Cause::BadInput, detail).remedy("Clear the partition selection.");
        let fields = self.fields(selection.spec_id);
        let tests = selection.terms.iter().map(|(name, term)| {
            let position = fields.iter().position(|field| field.name == *name);
            let position = position
                .ok_or_else(|| unfit(format!("spec {} has no field {name}", selection.spec_id)))?;
            let parse = |text: &str| {
                fields[position]
                    .kind
                    .parse(text)
                    .map(Some)
                    .ok_or_else(|| unfit(format!("{text} is not a value of {name}")))
            };
            Ok(match term {
                PartitionCondition::Null => (position, None..=None),
                PartitionCondition::Is(value) => (position, parse(value)?..=parse(value)?),
                PartitionCondition::Between(from, to) => (position, parse(from)?..=parse(to)?),
            })
        });
        let tests = tests.collect::<Result<Vec<_>>>()?;
        let matches = |partition: &Arc<Partition>| {
            partition.spec_id == selection.spec_id
                && tests
                    .iter()
                    .all(|(position, range)| range.contains(&partition.values[*position]))
        };
        Ok(self
            .chunks
            .iter()
            .flat_map(|chunk| chunk.iter())
            .map(matches)
            .collect())
    }
}
