//! Messages that ask nothing. "Thanks" after staff have closed a conversation is no success of the agent's.

const WORDS: &str = "thanks thank you thx ok okay great perfect very much so a lot bye goodbye cheers \
    gracias muchas mil vale perfecto listo adiós adios chao hasta luego \
    obrigado obrigada obg brigado brigada muito valeu perfeito ótimo otimo beleza tchau até ate logo";

pub(super) fn is_courtesy(text: &str) -> bool {
    let is_listed = |word: &str| WORDS.split(' ').any(|listed| listed == word);
    let words_are_listed = || {
        text.to_lowercase()
            .split(|letter: char| !letter.is_alphanumeric())
            .all(|word| word.is_empty() || is_listed(word))
    };
    !text.is_empty() && !text.contains('?') && words_are_listed()
}

#[cfg(test)]
mod tests {
    use super::is_courtesy;

    #[test]
    fn thanks_and_goodbyes_ask_nothing() {
        for text in ["obrigado", "Muito obrigada! 🙏", "Thanks a lot, bye", "ok, gracias", "👍"] {
            assert!(is_courtesy(text), "{text}");
        }
        for text in ["", "ok?", "Obrigado, e o preço", "thanks, order 1042"] {
            assert!(!is_courtesy(text), "{text}");
        }
    }
}
