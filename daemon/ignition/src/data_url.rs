//! Contents inside a config, as RFC 2397 URLs.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::{GzEncoder, MultiGzDecoder};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use phasegate_manifest::limits;

/// Everything but the unreserved characters of RFC 2396.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// What gzip must save to be chosen: the word `gzip`, and the empty block with which Butane's encoder ends a
/// stream. Counting that block makes the same choice as Butane for small files.
const GZIP_MARGIN: usize = 4 + 6;

pub(crate) fn escaped(contents: &[u8]) -> String {
    format!("data:,{}", percent_encode(contents, ESCAPED))
}

fn base64(contents: &[u8]) -> String {
    format!("data:;base64,{}", BASE64_STANDARD.encode(contents))
}

/// The shortest URL, and whether it holds the contents gzipped.
pub(crate) fn shortest(contents: &[u8], may_compress: bool) -> (String, bool) {
    let plain = std::cmp::min_by_key(escaped(contents), base64(contents), String::len);
    let mut gzipped = Vec::new();
    if may_compress && GzEncoder::new(contents, Compression::best()).read_to_end(&mut gzipped).is_ok() {
        let compressed = base64(&gzipped);
        if compressed.len() + GZIP_MARGIN < plain.len() {
            return (compressed, true);
        }
    }
    (plain, false)
}

/// `None` unless it is a well-formed data URL.
pub(crate) fn decode(url: &str) -> Option<Vec<u8>> {
    let (media_type, data) = url.strip_prefix("data:")?.split_once(',')?;
    if media_type.ends_with(";base64") {
        return BASE64_STANDARD.decode(data).ok();
    }
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"<>#\"{}|\\^`[]".contains(&byte);
    (data.bytes().all(is_allowed) && has_whole_escapes(data)).then(|| percent_decode_str(data).collect())
}

/// Whether two hexadecimal digits follow each `%`.
pub(crate) fn has_whole_escapes(text: &str) -> bool {
    let is_hex = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    text.split('%').skip(1).all(|after| after.get(..2).is_some_and(is_hex))
}

/// `None` if it is not gzip, or holds more than a file may.
pub(crate) fn gunzip(compressed: &[u8]) -> Option<Vec<u8>> {
    let mut contents = Vec::new();
    MultiGzDecoder::new(compressed).take(limits::FILE_BYTES + 1).read_to_end(&mut contents).ok()?;
    (contents.len() as u64 <= limits::FILE_BYTES).then_some(contents)
}
