use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

/// ISO 8601 with a space or a `T`, as UTC. With no offset it is UTC already, and a bare date is its first instant.
pub fn parse_instant(text: &str) -> Option<NaiveDateTime> {
    let text = text
        .trim()
        .trim_end_matches("UTC")
        .trim_end_matches(['Z', 'z', ' '])
        .replace(['T', 't'], " ");
    // chrono would take 26-03-01 for the year 26.
    text.trim_start_matches(['+', '-'])
        .find('-')
        .filter(|year_digits| *year_digits >= 4)?;
    let with_clock = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"]
        .iter()
        .find_map(|format| {
            let zoned = DateTime::parse_from_str(&text, &format!("{format} %#z"))
                .map(|time| time.naive_utc());
            zoned
                .or_else(|_| NaiveDateTime::parse_from_str(&text, format))
                .ok()
        });
    with_clock.or_else(|| {
        NaiveDate::parse_from_str(&text, "%Y-%m-%d")
            .ok()
            .map(|date| date.and_time(NaiveTime::MIN))
    })
}

/// Whether such a time has an offset other than zero, which a type without a zone cannot keep.
pub fn is_off_utc(text: &str) -> bool {
    let offset = text
        .split_once(':')
        .and_then(|(_, clock)| clock.split_once(['+', '-']));
    offset.is_some_and(|(_, offset)| offset.contains(|digit| matches!(digit, '1'..='9')))
}
