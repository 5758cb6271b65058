//! Parsing of decimal numbers, and their truncation to a scale.

use icesonde_spec::datum::Datum;
use icesonde_spec::literal;
use icesonde_spec::numeral::{Numeral, Truncated, second_fraction};
use icesonde_spec::schema::PrimitiveType;
use icesonde_spec::value_kind::ValueKind;

#[test]
fn a_numeral_is_a_sign_digits_and_an_exponent() {
    let expected = Numeral {
        is_negative: true,
        whole: "012",
        fraction: "50",
        exponent: Some(-3),
    };
    assert_eq!(Numeral::parse("-012.50E-3"), Some(expected));
    for text in ["+1", ".5", "5.", "5.e+1"] {
        assert!(Numeral::parse(text).is_some(), "{text}");
    }
    for text in [
        "",
        "-",
        ".",
        "e1",
        "1e",
        "1e1.5",
        "--1",
        ".-5",
        "1.2.3",
        " 1",
        "1,5",
        "١",
        "1e9999999999",
    ] {
        assert_eq!(Numeral::parse(text), None, "{text}");
    }
}

#[test]
fn truncation_tells_whether_a_digit_was_lost() {
    let truncate = |text, scale| Numeral::parse(text).unwrap().truncate(scale);
    assert_eq!(
        truncate("-1.259", 2),
        Some(Truncated {
            magnitude: 125,
            is_exact: false
        })
    );
    assert_eq!(
        truncate("1.250", 2),
        Some(Truncated {
            magnitude: 125,
            is_exact: true
        })
    );
    assert_eq!(
        truncate("12e3", 1),
        Some(Truncated {
            magnitude: 120_000,
            is_exact: true
        })
    );
    assert_eq!(
        truncate("1e-2000000000", 0),
        Some(Truncated {
            magnitude: 0,
            is_exact: false
        })
    );
    assert_eq!(
        truncate("0e2000000000", 0),
        Some(Truncated {
            magnitude: 0,
            is_exact: true
        })
    );
    assert_eq!(truncate("1e39", 0), None);
}

#[test]
fn an_exact_value_covers_all_of_128_bits() {
    let exact = |text: &str| Numeral::parse(text).unwrap().exact(0);
    assert_eq!(exact(&i128::MIN.to_string()), Some(i128::MIN));
    assert_eq!(exact(&i128::MIN.unsigned_abs().to_string()), None);
    assert_eq!(exact("0.5"), None);
}

#[test]
fn the_fraction_of_a_second_ends_at_the_offset() {
    assert_eq!(second_fraction("2026-03-14 09:30:00.120+01:00"), "120");
    assert_eq!(second_fraction("09:30:00"), "");
}

#[test]
fn text_that_is_no_number_is_no_decimal() {
    let kind = ValueKind::Decimal { scale: 2 };
    for text in ["", "+", "-", ".", "-.", ".-5", ".+5", "1e2", "0.125"] {
        assert_eq!(kind.parse(text), None, "{text}");
    }
    assert_eq!(kind.parse("-.05"), Some(Datum::Decimal(-5)));
}

#[test]
fn a_precision_past_the_specs_limit_does_not_overflow() {
    let too_wide = PrimitiveType::Decimal {
        precision: 200,
        scale: 0,
    };
    assert_eq!(literal::parse(&too_wide, "1"), Some(Datum::Decimal(1)));
}
