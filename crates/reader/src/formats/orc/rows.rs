//! Reads the rows of an ORC file: the wanted columns' streams, of the stripes that might match.

use std::iter::once;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Schema, SchemaRef};
use bytes::Bytes;
use futures::FutureExt;
use icesonde_core::{Problem, Result, Storage};
use icesonde_spec::predicate::FieldTest;
use icesonde_spec::reserved::is_reserved;
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::compression::Decompressor;
use orc_rust::error::OrcError;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{StripeFooter, StripeInformation, column_encoding, stream};
use orc_rust::reader::metadata::FileMetadata;
use orc_rust::schema::RootDataType;
use orc_rust::stripe::{Stripe, StripeMetadata};
use prost::Message;

use super::file::OpenOrcFile;
use super::footer::{FetchedPart, FetchedParts, OrcFooter, decode_message, in_uncompressed_blocks};
use super::rle::{RleVersion, UnsignedRle};
use super::schema::{OrcSchema, check_decodable};
use super::statistics::stripe_stats;
use super::timestamps::{OrcTimestamps, WriterZone};
use crate::data_file::DataFile;
use crate::errors::{malformed, undecodable};
use crate::formats::decoder::{DecodedBatch, FileDecoder, ready_split, rows_per_batch};
use crate::formats::leaves::map_leaves;
use crate::ranges::RangedFile;
use crate::read_request::{ReadRequest, RowChunks, Split};

/// A guess at how much unpacking multiplies a stripe's size, for choosing a batch's length.
const ASSUMED_COMPRESSION_RATIO: u64 = 4;

/// Reads the file's footer, and returns a split for each stripe that its statistics do not prune.
pub(crate) async fn plan_stripes(
    storage: Arc<dyn Storage>,
    file: &DataFile,
    request: ReadRequest,
) -> Result<Vec<Split>> {
    let orc = OpenOrcFile::open(storage, file).await?;
    let reader = Rc::new(StripeReader::new(orc, request)?);

    let mut splits = Vec::new();
    let mut first_row = 0_u64;
    for (index, stripe) in reader.footer.stripes.iter().enumerate() {
        let positions = first_row..first_row.saturating_add(stripe.number_of_rows());
        first_row = positions.end;
        if positions.is_empty() || reader.is_pruned(index) {
            continue;
        }

        if reader.decoder.leaves.is_empty() {
            splits.push(ready_split(
                reader.decoder.clone().constant_chunks(once(positions)),
            ));
        } else {
            splits.push(Split {
                bytes: stripe.data_length(),
                run: reader
                    .clone()
                    .read_stripe(stripe.clone(), positions)
                    .boxed_local(),
            });
        }
    }
    Ok(splits)
}

/// Reads the requested columns from the stripes of one file.
struct StripeReader {
    file: RangedFile,
    footer: OrcFooter,
    decoder: Rc<FileDecoder>,
    /// What `orc_rust` is told of the file.
    metadata: FileMetadata,
    /// The top-level columns that are read, in the types of `orc_rust` and of Arrow.
    projected_type: RootDataType,
    projected_schema: SchemaRef,
    /// The ORC column number of each of the file's leaves.
    leaf_columns: Vec<usize>,
}

/// One stream of a column that is read.
struct FetchedStream {
    column: usize,
    kind: stream::Kind,
    part: FetchedPart,
}

impl StripeReader {
    fn new(orc: OpenOrcFile, request: ReadRequest) -> Result<Self> {
        let OpenOrcFile {
            file,
            footer,
            schema,
        } = orc;
        let OrcSchema {
            file_fields,
            arrow_fields,
            leaf_columns,
        } = schema;
        let stored = request.assign_ids(file_fields)?;
        let decoder = FileDecoder::for_top_level_fields(request, &stored)?;
        let metadata = footer.decoder_metadata(&file)?;

        let root = metadata.root_data_type();
        let mut projected_columns = Vec::new();
        let mut projected_fields = Vec::new();
        let top_level = root.children().iter().zip(&arrow_fields);
        for ((column, field), is_wanted) in top_level.zip(decoder.top_level_mask(&stored)) {
            if is_wanted {
                check_decodable(field.name(), field.data_type())?;
                projected_columns.push(column.data_type().column_index());
                projected_fields.push(field.clone());
            }
        }
        let projected_type = root.project(&ProjectionMask::roots(root, projected_columns));

        Ok(Self {
            file,
            footer,
            decoder,
            metadata,
            projected_type,
            projected_schema: Arc::new(Schema::new(projected_fields)),
            leaf_columns,
        })
    }

    /// Returns whether a stripe's statistics show that none of its rows matches the predicate.
    fn is_pruned(&self, stripe: usize) -> bool {
        let known_stats = |test: &FieldTest| {
            // A stored null in a lineage column stands for an inherited value.
            if is_reserved(test.field_id) {
                return None;
            }
            let leaf = *self.decoder.projection.leaf_by_id.get(&test.field_id)?;
            stripe_stats(
                &self.footer,
                stripe,
                *self.leaf_columns.get(leaf)?,
                test.kind,
            )
        };
        let stats = |test: &FieldTest| known_stats(test).unwrap_or_default().stats;
        self.decoder
            .request
            .predicate
            .ruled_out_by(&stats)
            .is_some()
    }

    /// Fetches a stripe, whose rows are at `positions` in the file.
    async fn read_stripe(
        self: Rc<Self>,
        stripe: StripeInformation,
        positions: Range<u64>,
    ) -> Result<RowChunks> {
        let stripe_footer = self.read_stripe_footer(&stripe).await?;
        let streams = self.fetch_streams(&stripe, &stripe_footer).await?;

        let mut timestamps = Vec::new();
        for leaf in &self.decoder.leaves {
            if let Some(column) = self.leaf_columns.get(*leaf) {
                timestamps.push(self.timestamp_decoder(*column, &stripe_footer, &streams)?);
            }
        }

        let stream_bytes: u64 = streams
            .iter()
            .map(|stream| stream.part.bytes.len() as u64)
            .sum();
        let batch_rows = rows_per_batch(
            stripe.number_of_rows(),
            stream_bytes * ASSUMED_COMPRESSION_RATIO,
            self.decoder.leaves.len(),
        );
        let stripe = self.assemble_stripe(stripe, stripe_footer, streams)?;
        let batches = NaiveStripeDecoder::new(stripe, self.projected_schema.clone(), batch_rows)
            .map_err(undecodable_stripe)?
            .map(move |batch| {
                let batch = batch.map_err(undecodable_stripe)?;
                Ok(DecodedBatch {
                    columns: with_timestamps(batch.columns(), &mut timestamps)?,
                    rows: batch.num_rows(),
                })
            });
        Ok(self
            .decoder
            .clone()
            .chunks(Box::new(batches), once(positions)))
    }

    async fn read_stripe_footer(&self, stripe: &StripeInformation) -> Result<StripeFooter> {
        let start = stripe_footer_offset(stripe);
        let end = start.saturating_add(stripe.footer_length());
        let packed = self.file.read_range(start..end).await?;
        let stripe_footer: StripeFooter = decode_message(packed, self.footer.compression)?;
        if stripe_footer.columns.len() < self.footer.types.len() {
            return Err(malformed("an ORC stripe", "a column has no encoding"));
        }
        Ok(stripe_footer)
    }

    async fn fetch_streams(
        &self,
        stripe: &StripeInformation,
        stripe_footer: &StripeFooter,
    ) -> Result<Vec<FetchedStream>> {
        let mut wanted = Vec::new();
        let mut ranges = Vec::new();
        let mut offset = stripe.offset();
        for stream in &stripe_footer.streams {
            let range = offset..offset.saturating_add(stream.length());
            offset = range.end;
            if self
                .projected_type
                .contains_column_index(stream.column() as usize)
            {
                wanted.push(stream);
                ranges.push(range);
            }
        }
        if offset > self.file.size {
            return Err(malformed(
                "an ORC stripe",
                "its streams are longer than the file",
            ));
        }

        let contents = self.file.read_ranges(&ranges).await?;
        let fetched = wanted.into_iter().zip(ranges).zip(contents);
        let streams = fetched.map(|((stream, range), bytes)| FetchedStream {
            column: stream.column() as usize,
            kind: stream.kind(),
            part: FetchedPart {
                offset: range.start,
                bytes,
            },
        });
        Ok(streams.collect())
    }

    /// Returns `None` for a column that is no timestamp. The stripe must have an encoding for it.
    fn timestamp_decoder(
        &self,
        column: usize,
        stripe_footer: &StripeFooter,
        streams: &[FetchedStream],
    ) -> Result<Option<OrcTimestamps>> {
        let zone = match self.footer.types[column].kind() {
            Kind::Timestamp => WriterZone::parse(stripe_footer.writer_timezone())?,
            Kind::TimestampInstant => WriterZone::UTC,
            _ => return Ok(None),
        };
        let version = match stripe_footer.columns[column].kind() {
            column_encoding::Kind::DirectV2 => RleVersion::V2,
            _ => RleVersion::V1,
        };
        let packed_nanos = streams
            .iter()
            .find(|stream| stream.column == column && stream.kind == stream::Kind::Secondary)
            .map_or_else(Bytes::new, |stream| stream.part.bytes.clone());
        let nanos = Decompressor::new(packed_nanos, self.footer.compression, Vec::new());
        Ok(Some(OrcTimestamps::new(
            UnsignedRle::new(nanos, version),
            zone,
        )))
    }

    /// Hands the fetched streams to `orc_rust`, with a stripe footer that names no time zone. The
    /// library panics on a zone that it does not know, and needs none.
    fn assemble_stripe(
        &self,
        mut stripe: StripeInformation,
        mut stripe_footer: StripeFooter,
        streams: Vec<FetchedStream>,
    ) -> Result<Stripe> {
        stripe_footer.writer_timezone = None;
        let mut encoded_footer = stripe_footer.encode_to_vec();
        if self.footer.compression.is_some() {
            encoded_footer = in_uncompressed_blocks(&encoded_footer);
        }
        stripe.footer_length = Some(encoded_footer.len() as u64);

        let mut parts: Vec<_> = streams.into_iter().map(|stream| stream.part).collect();
        parts.push(FetchedPart {
            offset: stripe_footer_offset(&stripe),
            bytes: encoded_footer.into(),
        });
        let mut file = FetchedParts {
            file_size: self.file.size,
            parts,
        };

        let stripe = StripeMetadata::try_from(&stripe).map_err(undecodable_stripe)?;
        Stripe::new(&mut file, &self.metadata, &self.projected_type, &stripe)
            .map_err(undecodable_stripe)
    }
}

fn stripe_footer_offset(stripe: &StripeInformation) -> u64 {
    stripe
        .offset()
        .saturating_add(stripe.index_length())
        .saturating_add(stripe.data_length())
}

fn undecodable_stripe(error: OrcError) -> Problem {
    undecodable("an ORC stripe", error)
}

/// Turns the seconds in each timestamp leaf into whole timestamps. `timestamps` has an item for
/// each leaf of the columns.
fn with_timestamps(
    columns: &[ArrayRef],
    timestamps: &mut [Option<OrcTimestamps>],
) -> Result<Vec<ArrayRef>> {
    if timestamps.iter().all(Option::is_none) {
        return Ok(columns.to_vec());
    }
    let mut timestamps = timestamps.iter_mut();
    map_leaves(columns, &mut |leaf| match timestamps.next() {
        Some(Some(decoder)) => decoder.next_batch(leaf),
        _ => Ok(leaf.clone()),
    })
}
