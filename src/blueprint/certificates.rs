//! Certificates that the manifest gives as text or in a local file.

use pem::{EncodeConfig, LineEnding};

use super::Builder;
use crate::diagnostic::{Span, Spanned};
use crate::manifest::Certificates;
use crate::source::codes::VALUE_INVALID;
use crate::source::decode;

impl Builder<'_> {
    /// Each as PEM in its one form, however the file was saved. `entry` is the map that gives them.
    pub fn certificates(&mut self, written: &Certificates, entry: Span) -> Vec<String> {
        self.exactly_one(&[("content", written.content.is_some()), ("source", written.source.is_some())], entry);
        let (text, span) = match (&written.content, &written.source) {
            (Some(content), _) => (content.value.clone(), content.span),
            (None, Some(source)) => match self.sources.bytes(Spanned::new(source, source.span), self.report) {
                Some(bytes) => (decode(&bytes).unwrap_or_default(), source.span),
                None => return Vec::new(),
            },
            (None, None) => return Vec::new(),
        };
        let blocks = pem::parse_many(&text).unwrap_or_default();
        let is_whole = |block: &pem::Pem| x509_parser::parse_x509_certificate(block.contents()).is_ok();
        let (message, help) = if blocks.iter().any(|block| block.tag().ends_with("PRIVATE KEY")) {
            ("this holds a private key", "give the certificate alone, and keep the key from the nodes")
        } else if !text.contains("-----BEGIN CERTIFICATE-----") {
            ("this holds no certificate in PEM", "convert a binary one with `openssl x509 -inform der -in FILE`")
        } else if blocks.len() != text.matches("-----BEGIN ").count() || !blocks.iter().all(is_whole) {
            ("this holds something that is not a whole certificate", "copy each from its BEGIN line to its END line")
        } else {
            let form = EncodeConfig::new().set_line_ending(LineEnding::LF);
            return blocks.iter().map(|block| pem::encode_config(block, form)).collect();
        };
        self.report.add(VALUE_INVALID, span, message, help).confidential();
        Vec::new()
    }
}
