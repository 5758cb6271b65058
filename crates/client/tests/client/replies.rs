//! What the status, the headers and the body of a store's reply mean.

use icesonde_client::ListPage;
use icesonde_client::response::{BodyWindow, ResponseHead, failure};
use icesonde_core::{Cause, MAX_READ_BYTES};

fn head(status: u16, content_range: Option<&str>) -> ResponseHead {
    ResponseHead {
        status,
        content_length: Some(100),
        content_range: content_range.map(str::to_owned),
        ..ResponseHead::default()
    }
}

#[test]
fn each_kind_of_range_reply_keeps_the_right_bytes() {
    let window = |status, range| {
        head(status, range)
            .window(Some(&(90..120)))
            .map_err(|problem| problem.cause)
    };
    assert_eq!(
        window(206, Some("bytes 90-99/100")),
        Ok(BodyWindow {
            keep: 0..30,
            file_size: Some(100)
        })
    );
    assert_eq!(
        window(206, None),
        Ok(BodyWindow {
            keep: 0..30,
            file_size: None
        }),
        "Content-Length is the part's"
    );
    assert_eq!(
        window(200, None),
        Ok(BodyWindow {
            keep: 90..120,
            file_size: Some(100)
        })
    );
    assert_eq!(
        window(416, Some("bytes */50")),
        Ok(BodyWindow {
            keep: 0..0,
            file_size: Some(50)
        })
    );
    assert_eq!(window(206, Some("bytes 0-29/500")), Err(Cause::Unavailable));
    assert_eq!(
        window(206, Some("bytes 90-99/500")),
        Err(Cause::Unavailable)
    );
}

#[test]
fn a_read_past_the_limit_is_refused_at_its_headers() {
    let huge = ResponseHead {
        content_length: Some(MAX_READ_BYTES + 1),
        ..head(200, None)
    };
    assert_eq!(huge.window(None).unwrap_err().cause, Cause::TooLarge);
    assert!(
        huge.window(Some(&(MAX_READ_BYTES..MAX_READ_BYTES + 1)))
            .unwrap_err()
            .detail
            .contains("ignores range requests")
    );
}

#[test]
fn an_error_body_gives_its_code_and_nothing_else() {
    let body = b"<?xml version=\"1.0\"?>\n<Error><Code>InvalidAccessKeyId</Code>\
                 <Message>KEY</Message><AWSAccessKeyId>KEY</AWSAccessKeyId></Error>";
    let message = failure(&head(403, None), body).to_string();
    assert!(
        message.contains("does not recognise this access key (HTTP 403 InvalidAccessKeyId)")
            && !message.contains("KEY"),
        "{message}"
    );
    assert_eq!(
        [404, 403, 503].map(|status| failure(&head(status, None), b"<html>").cause),
        [Cause::NotFound, Cause::Denied, Cause::Unavailable]
    );
}

#[test]
fn a_listing_decodes_keys_and_skips_folder_markers() {
    let body = b"<ListBucketResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">\
        <IsTruncated>true</IsTruncated>
        <NextContinuationToken>a+b%3D</NextContinuationToken><EncodingType>url</EncodingType>
        <Contents><Key>t/metadata/</Key></Contents>
        <Contents><Key>t/metadata/a+b%2B.json</Key>\
        <LastModified>1970-01-01T00:00:01.500Z</LastModified></Contents></ListBucketResult>";
    let page = ListPage::parse(body, "bucket/t/").unwrap();
    assert_eq!(
        page.files
            .iter()
            .map(|file| (&*file.name, file.modified_ms))
            .collect::<Vec<_>>(),
        [("metadata/a b+.json", Some(1500))]
    );
    assert_eq!(page.next_token.as_deref(), Some("a+b%3D"));
    assert_eq!(
        ListPage::parse(b"<html></html>", "bucket/")
            .unwrap_err()
            .cause,
        Cause::WrongService
    );
}
