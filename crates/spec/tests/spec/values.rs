//! Values as bounds and as text, and their order.

use icesonde_spec::datum::Datum;
use icesonde_spec::value_kind::{TimeUnit, ValueKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const TIMESTAMPTZ: ValueKind = ValueKind::Timestamp {
    unit: TimeUnit::Micros,
    utc: true,
};
const TIMESTAMP_NS: ValueKind = ValueKind::Timestamp {
    unit: TimeUnit::Nanos,
    utc: false,
};

#[test]
fn transformed_times_read_as_dates_on_both_sides_of_1970() {
    let kinds = [
        ValueKind::Year,
        ValueKind::Month,
        ValueKind::Date,
        ValueKind::Hour,
    ];
    let texts = |values: [i64; 4]| {
        kinds
            .iter()
            .zip(values)
            .map(|(kind, value)| kind.text(&Datum::Long(value)))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        texts([47, 574, 17486, 419_686]),
        ["2017", "2017-11", "2017-11-16", "2017-11-16 22:00"]
    );
    assert_eq!(
        texts([-1; 4]),
        ["1969", "1969-12", "1969-12-31", "1969-12-31 23:00"]
    );
    assert_eq!(ValueKind::Date.text(&Datum::Long(20513)), "2026-03-01");
}

#[test]
fn infinite_and_far_times_read_as_times_and_parse_back() {
    let cases = [
        (ValueKind::Date, i32::MAX.into(), "infinity"),
        (ValueKind::Date, (-i32::MAX).into(), "-infinity"),
        (ValueKind::Date, i32::MIN.into(), "-5877641-06-23"),
        (ValueKind::Date, -719_529, "-0001-12-31"),
        (ValueKind::Date, 2_932_897, "+10000-01-01"),
        (
            ValueKind::Time(TimeUnit::Micros),
            86_400_000_000,
            "24:00:00",
        ),
        (TIMESTAMPTZ, i64::MAX, "infinity"),
        (
            TIMESTAMPTZ,
            i64::MAX - 1,
            "+294247-01-10 04:00:54.775806+00:00",
        ),
        (TIMESTAMP_NS, i64::MAX, "2262-04-11 23:47:16.854775807"),
    ];
    for (kind, count, text) in cases {
        assert_eq!(kind.text(&Datum::Long(count)), text);
        assert_eq!(kind.parse(text), Some(Datum::Long(count)));
    }
}

#[test]
fn bounds_decode_by_type_and_by_length() {
    let cases: [(ValueKind, &[u8], &str); 12] = [
        (ValueKind::Integer, &(-7_i32).to_le_bytes(), "-7"),
        (
            ValueKind::Integer,
            &i64::MAX.to_le_bytes(),
            "9223372036854775807",
        ),
        (
            ValueKind::Integer,
            &[1, 2, 3],
            "0x010203 (not valid for the type)",
        ),
        (ValueKind::Float, &0.1_f32.to_le_bytes(), "0.1"),
        (ValueKind::Double, &1.5_f32.to_le_bytes(), "1.5"),
        (ValueKind::Decimal { scale: 2 }, &[0x05, 0x8c], "14.20"),
        (ValueKind::Decimal { scale: 3 }, &[0xff], "-0.001"),
        (
            TIMESTAMPTZ,
            &(-1_i64).to_le_bytes(),
            "1969-12-31 23:59:59.999999+00:00",
        ),
        (
            TIMESTAMP_NS,
            &20513_i32.to_le_bytes(),
            "2026-03-01 00:00:00",
        ),
        (ValueKind::String, b"caf\xc3", "caf\u{fffd}"),
        (
            ValueKind::Uuid,
            &[0xab; 16],
            "abababab-abab-abab-abab-abababababab",
        ),
        (
            ValueKind::Point,
            &[1.5_f64.to_le_bytes(), (-2.0_f64).to_le_bytes()].concat(),
            "(1.5, -2)",
        ),
    ];
    for (kind, bytes, text) in cases {
        assert_eq!(kind.bound_text(bytes), text);
    }
}

#[test]
fn a_widened_decimal_equals_its_old_self() {
    let value = |bytes: &[u8]| {
        ValueKind::Decimal { scale: 2 }.partition_value(Datum::Bytes(bytes.to_vec()))
    };
    assert_eq!(value(&[0xff, 0xfe]), value(&[0xff, 0xff, 0xff, 0xff, 0xfe]));
}

#[test]
fn floats_sort_as_iceberg_orders_them() {
    let ordered = [
        f64::NEG_INFINITY,
        -1.0,
        -0.0,
        0.0,
        1e-300,
        f64::INFINITY,
        f64::NAN,
    ]
    .map(Datum::double);
    assert!(ordered.is_sorted_by(|left, right| left < right));
    assert_eq!(Datum::double(-f64::NAN), Datum::double(f64::NAN));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// A selection in a URL depends on this.
    #[test]
    fn text_parses_back(
        long: i64,
        near in -4_000_000..4_000_000_i64,
        wide: i128,
        double: f64,
        float: f32,
        scale in 0..39_u32,
        uuid: [u8; 16],
    ) {
        let times = [
            ValueKind::Year,
            ValueKind::Month,
            ValueKind::Date,
            ValueKind::Hour,
            ValueKind::Time(TimeUnit::Micros),
            TIMESTAMPTZ,
        ];
        let mut cases: Vec<_> = times.map(|kind| (kind, Datum::Long(near))).into();
        for kind in [ValueKind::Integer, ValueKind::Opaque, TIMESTAMPTZ, TIMESTAMP_NS] {
            cases.push((kind, Datum::Long(long)));
        }
        for kind in [ValueKind::Uuid, ValueKind::Binary] {
            cases.push((kind, Datum::Bytes(uuid.into())));
        }
        cases.push((ValueKind::Decimal { scale }, Datum::Decimal(wide)));
        cases.push((ValueKind::Double, Datum::double(double)));
        cases.push((ValueKind::Float, Datum::double(float.into())));

        for (kind, datum) in cases {
            assert_eq!(kind.parse(&kind.text(&datum)), Some(datum), "{kind:?}");
        }
    }
}
