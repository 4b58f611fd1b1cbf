//! Where a backend reaches this engine.

#[derive(Clone)]
pub struct PublicUrl {
    pub url: String,
    /// It is only the address that the console listens on.
    pub is_assumed: bool,
}

impl PublicUrl {
    pub fn from_settings(get: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let Some(text) = get("PRUSIK_PUBLIC_URL") else { return Ok(None) };
        let url = url::Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.filter(|url| url.query().is_none() && url.fragment().is_none());
        let url = url.ok_or("PRUSIK_PUBLIC_URL must be an address such as https://agent.shop.example")?;
        Ok(Some(Self { url: url.as_str().trim_end_matches('/').into(), is_assumed: false }))
    }
}
