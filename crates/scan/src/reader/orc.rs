//! ORC files: the wanted columns' streams, of the stripes that might match.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use futures::FutureExt;
use icesonde_format::datum::Datum;
use icesonde_format::predicate::{Stats, Test};
use icesonde_format::reserved::is_reserved;
use icesonde_format::value_kind::ValueKind;
use icesonde_storage::{Cause, Problem, Result, Storage};
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{StripeFooter, Type};
use orc_rust::reader::metadata::FileMetadata;
use orc_rust::schema::RootDataType;
use orc_rust::statistics::TypeStatistics;
use orc_rust::stripe::{Stripe, StripeMetadata};

use super::orc_footer::{self, Fetched, unpack};
use super::{Chunks, DataFile, Decoder, Request, Split, batch_rows, ready};
use crate::arrays::{element_field, map_type};
use crate::convert::NANOS_AS_DECIMAL;
use crate::ranges::RangedFile;
use crate::stored::Stored;
use crate::tail::Framing;
use crate::undecodable;

pub(super) const FRAMING: Framing = Framing { name: "ORC", magics: &[b"ORC"], tail_length: 4, after_magic: 1 };
/// The most that unpacking multiplies a stripe's size, as a guess for choosing a batch's length.
const USUAL_RATIO: u64 = 4;

struct OrcFile {
    file: RangedFile,
    metadata: FileMetadata,
    projected: RootDataType,
    schema: SchemaRef,
}

pub(super) async fn open(storage: Arc<dyn Storage>, file: &DataFile, request: Request) -> Result<Vec<Split>> {
    let file = RangedFile::open(storage, &file.location, file.size, &FRAMING).await?;
    let (metadata, footer) = orc_footer::read(&file).await?;
    let mut leaf_columns = Vec::new();
    let (root, DataType::Struct(fields)) = describe(&footer.types, 0, "", &mut leaf_columns)? else {
        return Err(Problem::new(Cause::Corrupt, "its rows are not structs"));
    };
    let stored = request.identify(root.children)?;
    let (decoder, wanted) = Decoder::by_top_level(request, &stored)?;
    let columns =
        metadata.root_data_type().children().iter().zip(&fields).zip(wanted).filter(|(_, is_wanted)| *is_wanted);
    let (indexes, fields): (Vec<_>, Vec<_>) =
        columns.map(|((column, field), _)| (column.data_type().column_index(), field.clone())).unzip();
    let projected = metadata.root_data_type().project(&ProjectionMask::roots(metadata.root_data_type(), indexes));
    let orc = Rc::new(OrcFile { file, metadata, projected, schema: Arc::new(Schema::new(fields)) });

    let (mut splits, mut first_row) = (Vec::new(), 0_u64);
    for stripe in orc.metadata.stripe_metadatas() {
        let rows = first_row..first_row.saturating_add(stripe.number_of_rows());
        first_row = rows.end;
        let stats = |test: &Test| {
            let leaf = decoder.projection.leaf_of.get(&test.field_id).filter(|_| !is_reserved(test.field_id));
            leaf.and_then(|leaf| stripe_stats(stripe, *leaf_columns.get(*leaf)?, test.kind)).unwrap_or_default()
        };
        if decoder.request.predicate.ruled_out_by(&stats).is_some() {
            continue;
        }
        splits.push(match decoder.leaves.is_empty() {
            true => ready(decoder.clone().of_constants(vec![rows])),
            false => Split {
                bytes: stripe.data_length(),
                run: orc.clone().read_stripe(stripe.clone(), decoder.clone(), rows).boxed_local(),
            },
        });
    }
    Ok(splits)
}

/// The type at `index`, and the Arrow type to read it as. Appends each of its primitives' column numbers to `leaves`.
pub(super) fn describe(
    types: &[Type],
    index: usize,
    name: &str,
    leaves: &mut Vec<usize>,
) -> Result<(Stored, DataType)> {
    let invalid = || Problem::new(Cause::Corrupt, "its ORC schema is not valid");
    let own = types.get(index).ok_or_else(invalid)?;
    let id = own.attributes.iter().find(|pair| pair.key() == "iceberg.id").and_then(|pair| pair.value().parse().ok());
    let name_of = |place: usize| own.field_names.get(place).map_or("", String::as_str);
    let children =
        own.subtypes.iter().enumerate().map(|(place, child)| describe(types, *child as usize, name_of(place), leaves));
    let (mut children, mut child_types): (Vec<_>, Vec<_>) = children.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    leaves.extend(children.is_empty().then_some(index));
    let mut last = || children.pop().zip(child_types.pop()).ok_or_else(invalid);
    let data_type = match own.kind() {
        Kind::List => {
            return last().map(|(element, of)| (Stored::list(name, id, element), DataType::List(element_field(of))));
        }
        Kind::Map => {
            let ((value, value_type), (key, key_type)) = (last()?, last()?);
            return Ok((Stored::map(name, id, key, value), map_type(key_type, value_type)));
        }
        Kind::Struct => DataType::Struct(
            child_types.into_iter().enumerate().map(|(place, of)| Field::new(name_of(place), of, true)).collect(),
        ),
        Kind::Boolean => DataType::Boolean,
        Kind::Byte => DataType::Int8,
        Kind::Short => DataType::Int16,
        Kind::Int => DataType::Int32,
        Kind::Long => DataType::Int64,
        Kind::Float => DataType::Float32,
        Kind::Double => DataType::Float64,
        Kind::String | Kind::Varchar | Kind::Char => DataType::Utf8,
        Kind::Binary => DataType::Binary,
        Kind::Decimal => DataType::Decimal128(own.precision() as u8, own.scale() as i8),
        Kind::Date => DataType::Date32,
        Kind::Timestamp | Kind::TimestampInstant => NANOS_AS_DECIMAL,
        Kind::Union => return Err(Problem::new(Cause::Unsupported, format!("its column {name} is an ORC union"))),
    };
    Ok((Stored::new(name, id, children), data_type))
}

/// Writers disagree on the bounds of floats, decimals and timestamps, so those give only their null counts.
pub(super) fn stripe_stats(stripe: &StripeMetadata, column: usize, kind: ValueKind) -> Option<Stats> {
    let own = stripe.column_statistics().get(column)?;
    let bounds = match (kind, own.type_statistics()) {
        (ValueKind::Integer, Some(TypeStatistics::Integer { min, max, .. })) => Some([*min, *max].map(Datum::Long)),
        (ValueKind::Date, Some(TypeStatistics::Date { min, max })) => {
            Some([*min, *max].map(|days| Datum::Long(days.into())))
        }
        (
            ValueKind::String,
            Some(TypeStatistics::String { lower_bound, upper_bound, is_exact_min: true, is_exact_max: true, .. }),
        ) => Some([lower_bound, upper_bound].map(|text| Datum::Bytes(text.as_bytes().to_vec()))),
        _ => None,
    };
    let (lower, upper) = bounds.map(<(_, _)>::from).unzip();
    Some(Stats::of_bounds(kind, lower, upper, null_count(stripe, column), stripe.number_of_rows()))
}

pub(super) fn null_count(stripe: &StripeMetadata, column: usize) -> Option<u64> {
    let own = stripe.column_statistics().get(column)?;
    // A count that was left out reads as zero.
    stripe.number_of_rows().checked_sub(own.number_of_values()).filter(|nulls| *nulls == 0 || own.has_null())
}

impl OrcFile {
    async fn read_stripe(
        self: Rc<Self>,
        stripe: StripeMetadata,
        decoder: Rc<Decoder>,
        rows: Range<u64>,
    ) -> Result<Chunks> {
        let start = stripe.offset().saturating_add(stripe.index_length()).saturating_add(stripe.data_length());
        let packed = self.file.read_one(start..start.saturating_add(stripe.footer_length())).await?;
        let footer: StripeFooter = unpack(packed.clone(), self.metadata.compression())?;
        if let Some(zone) = footer.writer_timezone.as_ref().filter(|zone| zone.parse::<chrono_tz::Tz>().is_err()) {
            return Err(Problem::new(
                Cause::Unsupported,
                format!("it was written in the unknown time zone \"{zone}\""),
            ));
        }
        let (mut ranges, mut offset) = (Vec::new(), stripe.offset());
        for stream in &footer.streams {
            let range = offset..offset.saturating_add(stream.length());
            offset = range.end;
            ranges.extend(self.projected.contains_column_index(stream.column() as usize).then_some(range));
        }
        let streams = self.file.read(&ranges).await?;
        let bytes: u64 = streams.iter().map(|stream| stream.len() as u64).sum();
        let parts = ranges.iter().map(|range| range.start).zip(streams).chain([(start, packed)]).collect();

        let step = batch_rows(stripe.number_of_rows(), bytes * USUAL_RATIO, decoder.leaves.len());
        let broken = |error| undecodable("an ORC stripe", error);
        let stripe =
            Stripe::new(&mut Fetched { size: self.file.size, parts }, &self.metadata, &self.projected, &stripe)
                .map_err(broken)?;
        let batches = NaiveStripeDecoder::new(stripe, self.schema.clone(), step).map_err(broken)?;
        let batches =
            batches.map(move |batch| batch.map(|batch| (batch.columns().to_vec(), batch.num_rows())).map_err(broken));
        Ok(decoder.chunks(Box::new(batches), vec![rows]))
    }
}
