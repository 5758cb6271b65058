//! Encodes the corrected fields of an entry, in the Avro types that its manifest has for them.

use crate::avro::{AvroField, AvroType, DatumWriter};
use crate::entry_fields::{
    COLUMN_SIZES, FILE_SIZE_IN_BYTES, PRUNING_MAPS, RECORD_COUNT, SPLIT_OFFSETS,
};
use crate::manifest_edit::EntryCorrection;
use crate::{Error, Result};

/// The correction of one entry.
pub(super) struct FieldCorrector<'a> {
    pub correction: EntryCorrection,
    /// The size that the entry has recorded until now.
    pub old_file_size: u64,
    /// The encoder of a plain long.
    pub long: &'a DatumWriter,
}

impl FieldCorrector<'_> {
    /// Appends the new value of a field of `data_file`, and says whether the field has one.
    pub(super) fn write(&self, field: &AvroField, out: &mut Vec<u8>) -> Result<bool> {
        let correction = self.correction;
        let mut metrics_maps = PRUNING_MAPS.iter().chain([&COLUMN_SIZES]);
        let is_dropped = if field.matches(SPLIT_OFFSETS) {
            correction.file_size_in_bytes != self.old_file_size
        } else {
            correction.drops_metrics && metrics_maps.any(|map| field.matches(map.field))
        };

        if is_dropped {
            self.write_absent(field, out)?;
        } else if field.matches(FILE_SIZE_IN_BYTES) {
            self.write_number(field, correction.file_size_in_bytes, out)?;
        } else if field.matches(RECORD_COUNT)
            && let Some(rows) = correction.record_count
        {
            self.write_number(field, rows, out)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn write_number(&self, field: &AvroField, number: u64, out: &mut Vec<u8>) -> Result<()> {
        let number = i64::try_from(number).map_err(|_| unwritable(field))?;
        self.choose_branch(field, |branch| matches!(branch, AvroType::Long), out)?;
        self.long.write(out, &number)
    }

    /// Writes null or, if the field cannot be null, a collection with no items.
    fn write_absent(&self, field: &AvroField, out: &mut Vec<u8>) -> Result<()> {
        match field.avro_type {
            AvroType::Array(_) | AvroType::Map(_) => self.long.write(out, &0_i64),
            _ => self.choose_branch(field, |branch| matches!(branch, AvroType::Null), out),
        }
    }

    /// Checks that the field can hold the wanted type. For a union, it writes that branch's index.
    fn choose_branch(
        &self,
        field: &AvroField,
        is_wanted: fn(&AvroType) -> bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        match &field.avro_type {
            AvroType::Union(branches) => {
                let index = branches.iter().position(is_wanted);
                let index = index.ok_or_else(|| unwritable(field))?;
                self.long.write(out, &(index as i64))
            }
            only if is_wanted(only) => Ok(()),
            _ => Err(unwritable(field)),
        }
    }
}

fn unwritable(field: &AvroField) -> Error {
    Error::Unsupported(format!(
        "the field {} cannot store the corrected value",
        field.name
    ))
}
