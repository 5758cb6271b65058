//! Keeps apart the uuid partitions that readers would order differently.
//!
//! Java orders uuids by their two halves as signed numbers, and other readers order them by bytes.
//! The two orders agree only among uuids whose halves have the same signs, so a manifest's
//! partition summary holds for every reader only if all its entries have the same signs.

use super::partition::partition_type;
use crate::datum::Datum;
use crate::metadata::TableMetadata;
use crate::partition::PartitionSpec;
use crate::schema::PrimitiveType;

/// The positions of a partition spec's uuid fields, whose signs decide which entries may share a
/// manifest.
pub struct UuidSigns(Vec<usize>);

impl UuidSigns {
    /// Finds the fields of `spec` whose values are uuids.
    pub fn new(metadata: &TableMetadata, spec: &PartitionSpec) -> Self {
        let is_uuid = |position: &usize| {
            partition_type(metadata, &spec.fields[*position]) == Some(PrimitiveType::Uuid)
        };
        Self((0..spec.fields.len()).filter(is_uuid).collect())
    }

    /// Whether the spec has a uuid field. Without one, any entries may share a manifest.
    pub fn has_uuid_fields(&self) -> bool {
        !self.0.is_empty()
    }

    /// Returns whether each half of each uuid in `partition` is negative. Entries may share a
    /// manifest if this is the same for their partitions.
    pub fn for_partition(&self, partition: &[Option<Datum>]) -> Vec<[bool; 2]> {
        let signs = |position: &usize| match partition.get(*position) {
            Some(Some(Datum::Bytes(uuid))) if uuid.len() == 16 => {
                [uuid[0] >= 0x80, uuid[8] >= 0x80]
            }
            // A null is in no bound. It joins the uuids of RFC 9562 that begin with 0 to 7.
            _ => [false, true],
        };
        self.0.iter().map(signs).collect()
    }
}
