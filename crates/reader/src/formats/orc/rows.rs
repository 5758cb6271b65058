//! ORC files: the wanted columns' streams, of the stripes that might match.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UnionFields, UnionMode};
use bytes::Bytes;
use futures::FutureExt;
use icesonde_core::{Cause, Problem, Result, Storage};
use icesonde_spec::predicate::FieldTest;
use icesonde_spec::reserved::is_reserved;
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::compression::Decompressor;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{Stream, StripeFooter, StripeInformation, Type, column_encoding, stream};
use orc_rust::reader::metadata::FileMetadata;
use orc_rust::schema::RootDataType;
use orc_rust::stripe::{Stripe, StripeMetadata};

use super::footer::{FRAMING, FetchedParts, OrcFooter, pack, unpack};
use super::rle::UnsignedRle;
use super::statistics::stripe_stats;
use super::timestamps::{OrcTimestamps, WriterZone};
use crate::arrays::{element_field, map_type};
use crate::file_schema::FileField;
use crate::formats::leaves::map_leaves;
use crate::formats::{DataFile, FileDecoder, ReadRequest, RowChunks, Split, batch_rows, ready};
use crate::ranges::RangedFile;
use crate::undecodable;

/// The most that unpacking multiplies a stripe's size, as a guess for choosing a batch's length.
const USUAL_RATIO: u64 = 4;

struct OrcFile {
    file: RangedFile,
    footer: OrcFooter,
    metadata: FileMetadata,
    projected: RootDataType,
    schema: SchemaRef,
    /// The column number of each leaf that is read.
    columns: Vec<usize>,
}

pub(crate) async fn open(
    storage: Arc<dyn Storage>,
    file: &DataFile,
    request: ReadRequest,
) -> Result<Vec<Split>> {
    let file = RangedFile::open(storage, &file.location, file.size, &FRAMING).await?;
    let footer = OrcFooter::read(&file).await?;
    let mut leaf_columns = Vec::new();
    let (root, DataType::Struct(fields)) = describe(&footer.types, 0, "", &mut leaf_columns)?
    else {
        return Err(Problem::new(Cause::Corrupt, "its rows are not structs"));
    };
    let stored = request.identify(root.children)?;
    let (decoder, wanted) = FileDecoder::by_top_level(request, &stored)?;
    let metadata = footer.decoder_metadata(&file)?;
    let columns = metadata
        .root_data_type()
        .children()
        .iter()
        .zip(&fields)
        .zip(wanted)
        .filter(|(_, is_wanted)| *is_wanted);
    let (indexes, fields): (Vec<_>, Vec<_>) = columns
        .map(|((column, field), _)| (column.data_type().column_index(), field.clone()))
        .unzip();
    fields
        .iter()
        .try_for_each(|field| check_decodable(field.name(), field.data_type()))?;
    let projected = metadata
        .root_data_type()
        .project(&ProjectionMask::roots(metadata.root_data_type(), indexes));
    let columns = decoder
        .leaves
        .iter()
        .filter_map(|leaf| leaf_columns.get(*leaf).copied())
        .collect();
    let orc = Rc::new(OrcFile {
        file,
        footer,
        metadata,
        projected,
        schema: Arc::new(Schema::new(fields)),
        columns,
    });

    let (mut splits, mut first_row) = (Vec::new(), 0_u64);
    for (place, stripe) in orc.footer.stripes.iter().enumerate() {
        let rows = first_row..first_row.saturating_add(stripe.number_of_rows());
        first_row = rows.end;
        let stats = |test: &FieldTest| {
            let leaf = decoder
                .projection
                .leaf_by_id
                .get(&test.field_id)
                .filter(|_| !is_reserved(test.field_id));
            let own = leaf.and_then(|leaf| {
                stripe_stats(&orc.footer, place, *leaf_columns.get(*leaf)?, test.kind)
            });
            own.unwrap_or_default().stats
        };
        if rows.is_empty() || decoder.request.predicate.ruled_out_by(&stats).is_some() {
            continue;
        }
        splits.push(match decoder.leaves.is_empty() {
            true => ready(decoder.clone().constant_chunks(vec![rows])),
            false => Split {
                bytes: stripe.data_length(),
                run: orc
                    .clone()
                    .read_stripe(stripe.clone(), decoder.clone(), rows)
                    .boxed_local(),
            },
        });
    }
    Ok(splits)
}

fn check_decodable(column: &str, data_type: &DataType) -> Result<()> {
    let what = match data_type {
        DataType::Union(..) => "an ORC union",
        DataType::Decimal128(0, _) => {
            "a decimal with no fixed scale, as Hive wrote them before 0.13"
        }
        DataType::List(child) | DataType::Map(child, _) => {
            return check_decodable(column, child.data_type());
        }
        DataType::Struct(fields) => {
            return fields
                .iter()
                .try_for_each(|one| check_decodable(column, one.data_type()));
        }
        _ => return Ok(()),
    };
    Err(Problem::new(
        Cause::Unsupported,
        format!("its column {column} holds {what}"),
    )
    .remedy("Select the other columns."))
}

/// The type at `index`, and the Arrow type to read it as. Appends each of its primitives' column numbers to `leaves`.
pub(crate) fn describe(
    types: &[Type],
    index: usize,
    name: &str,
    leaves: &mut Vec<usize>,
) -> Result<(FileField, DataType)> {
    let invalid = || Problem::new(Cause::Corrupt, "its ORC schema is not valid");
    let own = types.get(index).ok_or_else(invalid)?;
    let id = own
        .attributes
        .iter()
        .find(|pair| pair.key() == "iceberg.id")
        .and_then(|pair| pair.value().parse().ok());
    let name_of = |place: usize| own.field_names.get(place).map_or("", String::as_str);
    // A union is not read, so it counts as one leaf.
    let subtypes = if own.kind() == Kind::Union {
        &[]
    } else {
        &own.subtypes[..]
    };
    let children = subtypes
        .iter()
        .enumerate()
        .map(|(place, child)| describe(types, *child as usize, name_of(place), leaves));
    let (mut children, mut child_types): (Vec<_>, Vec<_>) =
        children.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    leaves.extend(children.is_empty().then_some(index));
    let mut last = || children.pop().zip(child_types.pop()).ok_or_else(invalid);
    let data_type = match own.kind() {
        Kind::List => {
            return last().map(|(element, of)| {
                (
                    FileField::list(name, id, element),
                    DataType::List(element_field(of)),
                )
            });
        }
        Kind::Map => {
            let ((value, value_type), (key, key_type)) = (last()?, last()?);
            return Ok((
                FileField::map(name, id, key, value),
                map_type(key_type, value_type),
            ));
        }
        Kind::Struct => DataType::Struct(
            child_types
                .into_iter()
                .enumerate()
                .map(|(place, of)| Field::new(name_of(place), of, true))
                .collect(),
        ),
        Kind::Boolean => DataType::Boolean,
        Kind::Byte => DataType::Int8,
        Kind::Short => DataType::Int16,
        Kind::Int => DataType::Int32,
        // For a timestamp, those are its seconds.
        Kind::Long | Kind::Timestamp | Kind::TimestampInstant => DataType::Int64,
        Kind::Float => DataType::Float32,
        Kind::Double => DataType::Float64,
        Kind::String | Kind::Varchar | Kind::Char => DataType::Utf8,
        Kind::Binary => DataType::Binary,
        Kind::Decimal => DataType::Decimal128(own.precision() as u8, own.scale() as i8),
        Kind::Date => DataType::Date32,
        Kind::Union => DataType::Union(UnionFields::empty(), UnionMode::Sparse),
    };
    Ok((FileField::new(name, id, children), data_type))
}

impl OrcFile {
    async fn read_stripe(
        self: Rc<Self>,
        stripe: StripeInformation,
        decoder: Rc<FileDecoder>,
        rows: Range<u64>,
    ) -> Result<RowChunks> {
        let start = stripe
            .offset()
            .saturating_add(stripe.index_length())
            .saturating_add(stripe.data_length());
        let packed = self
            .file
            .read_one(start..start.saturating_add(stripe.footer_length()))
            .await?;
        let footer: StripeFooter = unpack(packed, self.footer.compression)?;
        if footer.columns.len() < self.footer.types.len() {
            return Err(undecodable("an ORC stripe", "a column has no encoding"));
        }
        let (mut wanted, mut ranges, mut offset) = (Vec::new(), Vec::new(), stripe.offset());
        for stream in &footer.streams {
            let range = offset..offset.saturating_add(stream.length());
            offset = range.end;
            if self
                .projected
                .contains_column_index(stream.column() as usize)
            {
                wanted.push(stream);
                ranges.push(range);
            }
        }
        if offset > self.file.size {
            return Err(undecodable(
                "an ORC stripe",
                "its streams are longer than the file",
            ));
        }
        let streams = self.file.read(&ranges).await?;
        let secondary = |column: usize| {
            let is_own = |one: &&Stream| {
                one.column() as usize == column && one.kind() == stream::Kind::Secondary
            };
            wanted
                .iter()
                .position(is_own)
                .map(|place| streams[place].clone())
                .unwrap_or_default()
        };
        let timestamps = self
            .columns
            .iter()
            .map(|column| self.timestamps(*column, &footer, || secondary(*column)));
        let mut timestamps = timestamps.collect::<Result<Vec<_>>>()?;

        let bytes: u64 = streams.iter().map(|stream| stream.len() as u64).sum();
        let step = batch_rows(
            stripe.number_of_rows(),
            bytes * USUAL_RATIO,
            decoder.leaves.len(),
        );
        let broken = |error| undecodable("an ORC stripe", error);
        // `orc_rust` panics on a zone that it does not know, and needs none.
        let zoneless = pack(
            &StripeFooter {
                writer_timezone: None,
                ..footer
            },
            self.footer.compression.is_some(),
        );
        let stripe = StripeInformation {
            footer_length: Some(zoneless.len() as u64),
            ..stripe
        };
        let parts = ranges
            .iter()
            .map(|range| range.start)
            .zip(streams)
            .chain([(start, zoneless.into())])
            .collect();
        let stripe = StripeMetadata::try_from(&stripe).map_err(broken)?;
        let stripe = Stripe::new(
            &mut FetchedParts {
                size: self.file.size,
                parts,
            },
            &self.metadata,
            &self.projected,
            &stripe,
        )
        .map_err(broken)?;
        let batches = NaiveStripeDecoder::new(stripe, self.schema.clone(), step)
            .map_err(broken)?
            .map(move |batch| {
                let batch = batch.map_err(broken)?;
                Ok((
                    with_timestamps(batch.columns(), &mut timestamps)?,
                    batch.num_rows(),
                ))
            });
        Ok(decoder.chunks(Box::new(batches), vec![rows]))
    }

    /// `None` for a column of another type. The stripe must have an encoding for it.
    fn timestamps(
        &self,
        column: usize,
        stripe: &StripeFooter,
        secondary: impl FnOnce() -> Bytes,
    ) -> Result<Option<OrcTimestamps>> {
        let zone = match self.footer.types[column].kind() {
            Kind::Timestamp => WriterZone::parse(stripe.writer_timezone())?,
            Kind::TimestampInstant => WriterZone::UTC,
            _ => return Ok(None),
        };
        let is_version_2 = stripe.columns[column].kind() == column_encoding::Kind::DirectV2;
        let stream = Decompressor::new(secondary(), self.footer.compression, Vec::new());
        Ok(Some(OrcTimestamps::new(
            UnsignedRle::new(stream, is_version_2),
            zone,
        )))
    }
}

/// `timestamps` has a place for each leaf of the columns.
fn with_timestamps(
    columns: &[ArrayRef],
    timestamps: &mut [Option<OrcTimestamps>],
) -> Result<Vec<ArrayRef>> {
    if timestamps.iter().all(Option::is_none) {
        return Ok(columns.to_vec());
    }
    let mut timestamps = timestamps.iter_mut();
    map_leaves(columns, &mut |leaf| match timestamps.next() {
        Some(Some(own)) => own.complete(leaf),
        _ => Ok(leaf.clone()),
    })
}
