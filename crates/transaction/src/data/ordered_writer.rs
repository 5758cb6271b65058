//! Writes rows into data files, through a sorter if they are to have an order.

use arrow::array::RecordBatch;
use icesonde_core::Result;
use icesonde_spec::writing::ContentFile;

use super::partitioned_writer::PartitionedWriter;
use super::sort_keys::SortKeyEncoder;
use super::sorting::ExternalSorter;

/// A [`PartitionedWriter`] whose rows are sorted first, if there is an order.
pub(crate) struct OrderedWriter<'a> {
    writer: PartitionedWriter<'a>,
    sorter: Option<ExternalSorter<'a>>,
    sort_order_id: Option<i32>,
}

impl<'a> OrderedWriter<'a> {
    /// Wraps a writer. With no `encoder`, rows are written in the order in which they come.
    pub(crate) fn new(writer: PartitionedWriter<'a>, encoder: Option<SortKeyEncoder<'a>>) -> Self {
        let sort_order_id = encoder
            .as_ref()
            .and_then(|encoder| encoder.order.sort_order_id);
        let sorter =
            encoder.map(|encoder| ExternalSorter::new(writer.context, writer.schema, encoder));
        Self {
            writer,
            sorter,
            sort_order_id,
        }
    }

    /// Takes rows whose columns have been fitted to the writer's schema.
    pub(crate) async fn write(&mut self, batch: RecordBatch) -> Result<()> {
        match &mut self.sorter {
            Some(sorter) => sorter.write(batch).await,
            None => self.writer.write(&batch).await,
        }
    }

    /// Stores the rest, and gives every file. Sorted rows are cut into about `sorted_files` files.
    pub(crate) async fn finish(mut self, sorted_files: u64) -> Result<Vec<ContentFile>> {
        if let Some(sorter) = self.sorter {
            sorter.finish(&mut self.writer, sorted_files).await?;
        }

        let mut files = self.writer.finish().await?;
        for file in &mut files {
            file.details.sort_order_id = self.sort_order_id.map(i64::from);
        }
        Ok(files)
    }
}
