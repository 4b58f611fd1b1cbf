//! Files that visitors send, honest and otherwise.

/// One white pixel.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9b\x55\
    \0\0\0\nIDAT\x78\x9c\x63\xf8\x0f\0\x01\x01\x01\0\xb1\x38\xf6\x14\0\0\0\0IEND\xae\x42\x60\x82";

/// The starts of recordings, as WhatsApp, Instagram and browsers make them.
pub const OGG: &[u8] =
    b"OggS\0\x02\0\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\x01\x13OpusHead\x01\x01\0\0\x80\xbb\0\0\0\0\0";
pub const MP4: &[u8] = b"\0\0\0\x18ftypisom\0\0\x02\0isommp41";
pub const WEBM: &[u8] = b"\x1a\x45\xdf\xa3\x9f\x42\x86\x81\x01\x42\xf7\x81\x01\x42\xf2\x81\x04\x42\xf3\x81\x08\
    \x42\x82\x84webm\x42\x87\x81\x04\x42\x85\x81\x02";

pub const PAGE: &[u8] = b"<!DOCTYPE html><html><script>document.title = 'ran'</script></html>";

/// A file that starts like `start`, and has this many bytes.
pub fn padded(start: &[u8], bytes: usize) -> Vec<u8> {
    let mut file = start.to_vec();
    file.resize(bytes, 0);
    file
}

pub fn pdf(words: &str) -> Vec<u8> {
    page(&format!("BT /F 12 Tf 20 700 Td ({words}) Tj ET"), &[])
}

/// A page with no text, as a scan is.
pub fn blank_pdf() -> Vec<u8> {
    page("0 0 m 9 9 l S", &[])
}

/// A drawing that draws itself, until the reader's stack is spent.
pub fn bottomless_pdf() -> Vec<u8> {
    page("/X0 Do", &["/X0 Do".into()])
}

/// Each drawing draws the next ten times: a few kilobytes, and a million million steps.
pub fn endless_pdf() -> Vec<u8> {
    let forms = (1..=12).map(|next| format!("/X{next} Do ").repeat(10)).chain(["q Q".into()]);
    page("/X0 Do", &Vec::from_iter(forms))
}

/// One page, whose content can draw each of `forms` as `/X0`, `/X1` and so on.
fn page(content: &str, forms: &[String]) -> Vec<u8> {
    let stream =
        |keys: &str, content: &str| format!("<< {keys} /Length {} >>\nstream\n{content}\nendstream", content.len());
    let names: String = (0..forms.len()).map(|index| format!("/X{index} {} 0 R ", index + 6)).collect();
    let resources = format!("/Resources << /Font << /F 5 0 R >> /XObject << {names}>> >>");
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".into(),
        format!("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R {resources} >>"),
        stream("", content),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".into(),
    ];
    objects.extend(forms.iter().map(|form| stream("/Type /XObject /Subtype /Form /BBox [0 0 9 9]", form)));

    let (mut file, size) = (String::from("%PDF-1.4\n"), objects.len() + 1);
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len()).into_bytes()
}
