"""The signs and codes of currencies, for use within patterns."""

_CODES = r"USD|EUR|GBP|JPY|CNY|RMB|TWD|NTD|HKD|CHF|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr|zł|Kč|元|円|원"

# These tell a price from other text, so codes that are also words or units, such as Ft and TRY, are left out.
CURRENCY = rf"(?:[$¢£¤¥\u20a0-\u20bf￥]|(?<![A-Za-z])(?:{_CODES})(?![A-Za-z]))"

# Currencies whose users mostly write a decimal comma, and none of which has thousandths.
COMMA_CURRENCY = (
    r"[€₫₺₽₴]|R\$|(?<![^\W\d])(?:EUR|[Ee]uros?|[Kk]r|DKK|NOK|SEK|ISK|zł|PLN|Kč|CZK|Ft|HUF|lei|RON|Rp|IDR|đ|VN[DĐ]"
    r"|TL|TRY|BRL|CLP|COP|ARS|руб|грн)(?![^\W\d])"
)
