//! Java's properties format in UTF-8, as `Properties.load(Reader)` reads it.

/// Names and their values, in the order in which they are stored.
pub type PropertyList = Vec<(String, String)>;

/// Writes the properties in their order, after a `comment` that must be one line.
pub fn write(comment: &str, properties: &[(String, String)]) -> String {
    let lines: String = properties
        .iter()
        .map(|(key, value)| format!("{}={}\n", escape(key), escape(value)))
        .collect();
    format!("#{comment}\n{lines}")
}

fn escape(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '\\' | ':' | '=' | '#' | '!' | ' ' => format!("\\{character}"),
        _ if character.is_control() || character.is_whitespace() => {
            format!("\\u{:04x}", u32::from(character))
        }
        _ => character.to_string(),
    });
    escaped.collect()
}

/// Reads the properties in their order, with any key that is repeated. A line that has only a key
/// is skipped.
pub fn parse(text: &str) -> PropertyList {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut properties = Vec::new();
    let mut logical_line = String::new();
    // The empty line at the end completes a last line that is continued.
    for line in text.split(['\n', '\r']).map(str::trim_start).chain([""]) {
        if logical_line.is_empty() && line.starts_with(['#', '!']) {
            continue;
        }
        logical_line.push_str(line);

        let trailing_backslashes = line.len() - line.trim_end_matches('\\').len();
        let is_continued = trailing_backslashes % 2 == 1;
        if is_continued {
            logical_line.pop();
        } else {
            match parse_line(&logical_line) {
                Some(property) => properties.push(property),
                None if logical_line.is_empty() => {}
                None => properties.push((unescape(&logical_line), String::new())),
            }
            logical_line.clear();
        }
    }
    properties
}

/// Reads one logical line, whose key ends at the first `=`, `:` or space that is not escaped. A
/// line with none of these gives `None`.
pub(crate) fn parse_line(line: &str) -> Option<(String, String)> {
    let mut is_escaped = false;
    let key_end = line.find(|character: char| {
        let ends_key = !is_escaped && (matches!(character, '=' | ':') || character.is_whitespace());
        is_escaped = !is_escaped && character == '\\';
        ends_key
    })?;

    let (key, rest) = line.split_at(key_end);
    let rest = rest.trim_start();
    let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
    Some((unescape(key), unescape(value)))
}

/// Works in UTF-16, as two `\u` escapes may make one character.
fn unescape(text: &str) -> String {
    let mut code_units = Vec::new();
    let mut characters = text.chars();
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            character = match characters.next() {
                None => break,
                Some('t') => '\t',
                Some('n') => '\n',
                Some('r') => '\r',
                Some('f') => '\x0c',
                Some('u') => {
                    let digits: String = characters.by_ref().take(4).collect();
                    let replacement = char::REPLACEMENT_CHARACTER as u16;
                    code_units.push(u16::from_str_radix(&digits, 16).unwrap_or(replacement));
                    continue;
                }
                Some(other) => other,
            };
        }
        code_units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&code_units)
}
