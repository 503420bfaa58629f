"""The words by which columns and cells are recognised, in several languages.

A name only proposes a column's role, such as "arm" or "trials". The `suggesting` package then
checks that against the column's values. Most lists here are strings for `suggests`, whose entries
are separated by spaces. The name of a column or the text of a cell is matched against them. An
entry matches any word of a name, `=entry` only the whole name, and `two_words` two adjacent words.
Case and accents make no difference, nor does a word's plural s.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from tuner.tables.cells import NO_VALUE, plain

# A column gets the first role that lists its whole name, or else the first that lists one of its
# words. Most roles have the name of a key of `Reading`, the record of what each column means.
# There, "group" tells separate experiments apart, and "trials" counts the samples of a row. Of the
# other roles, "aside" is a number that is never a result, and "label" is a name that often holds
# the arms, but is less certain than "arm".
ROLES = {
    "aside": "lift uplift improvement significance confidence ci pvalue =p_value se sem stderr "
    "standard_error std_error std_err of_mean =precision median =min =max p50 p90 p95 p99 lower "
    "upper allocation split =weight =share =age =year =zip =seed standardfehler =result_of",
    "sd": "sd std stdev stddev deviation sigma standardabweichung stdabw ecart desviacion desvio",
    "variance": "variance var varianz varianza variancia",
    "rate": "rate ctr cvr =cr =acc accuracy proportion konversionsrate conversionrate klickrate "
    "quote taux tasa taxa tasso конверсия 转化率",
    "mean": "mean avg average per arpu mittelwert durchschnitt moyenne moyen =media promedio "
    "gemiddelde среднее 平均",
    "arm": "arm variant variation treatment treated variante variacion variacao wariant variantti "
    "вариант バリアント パターン 变体",
    "label": "caption prompt option creative headline version bucket condition model group "
    "candidate cohort =name gruppe groupe grupo gruppo groep grupa versao версия группа 版本",
    "group": "=test =test_id =test_name =test_no =ab_test experiment contest campaign study "
    "experience experimento kampagne campagne prueba тест",
    "round": "date =day =week =month =round =period =batch datum =tag =woche =jour =semaine fecha "
    "=dia =semana =data =giorno =dag =dzien дата =день 日付 日期",
    "id": "id uid uuid userid index idx =row =rank =nr =# =number =user =visitor =customer "
    "=session =item =question =task =run =step =trial =participant =subject unnamed timestamp "
    "=created_at =ts nummer numero =kunde =client =usuario номер",
    "reward": "reward score rating outcome revenue value result amount spend profit price cost "
    "latency duration time ms seconds loss umsatz betrag wert ergebnis dauer kosten latenz revenu "
    "montant ingreso importe receita valor ricavi omzet выручка",
    "failures": "failure failed not non unconverted =no =false =losses =misses =incorrect "
    "no_click no_conversion no_purchase ignored thumbs_down downvote dislike "
    "misserfolge echec fracaso",
    "successes": "successes success conversion converted converter conv click clicked win signup "
    "purchase purchased buyer order open opened correct passed install error bounce churned "
    "transaction subscription booking registration download paying thumbs_up upvote "
    "=likes retained lead sale =yes =true konversion konversionen klick kaufe bestellungen erfolge "
    "clic clique achat commande conversiones conversoes conversioni conversie compra pedido "
    "acquisti konwersje konverteringar конверсии клики покупки コンバージョン 转化",
    "trials": "trial impression view pageview visitor visit session user sent shown attempt "
    "request recipient delivered exposure exposed sample observation participant =n =total =count "
    "=size =rating_count =num_ratings obs "
    "besucher besuche nutzer sitzungen aufrufe impressionen anzahl visiteur visite "
    "utilisateur effectif visitante visita usuario impresiones sesiones visitatori utenti bezoeker "
    "besokare uzytkownicy посетители пользователи показы 訪問者 访客",
}
# A result with such a name makes us ask whether to minimise it.
SMALLER_IS_BETTER = (
    "latency duration time ms millisecond second sec delay wait cost cpa cpc error failure failed "
    "loss bounce churn churned crash crashes defect complaint unsubscribe refund timeout regret "
    "mse rmse mae wer perplexity latenz dauer kosten ladezeit fehler latence duree cout erreur "
    "latencia tiempo costo coste errores"
)
# In a table of scores, a column with such a name holds what the calls to a model cost, and no
# score.
EXPENSE = "cost price spend usd latency duration second token"
MONEY = "revenue amount spend profit sales umsatz betrag revenu montant ingreso receita omzet"
DAYS = "day tag jour dia giorno dag dzien день"
WEEKS = "week woche semaine semana"
# Such a name suggests running totals.
RUNNING = "cumulative cum cumul running kumuliert kumulativ cumule acumulado"
# A row with a label in TOTAL sums up other rows. Those labels that are also in TOTAL_OR_ARM may
# instead be an arm's name.
TOTAL_OR_ARM = "=sum =all =combined =ensemble"
TOTAL = (
    f"{TOTAL_OR_ARM} total subtotal =overall =all_variants gesamt gesamtergebnis summe insgesamt "
    "totale totaux totaal totalt razem итого всего 合計 合计 总计"
)
# These name a column of units. A unit is what gets randomised, and may have several rows.
UNIT = (
    "user userid uid visitor customer client member account participant subject patient player "
    "cookie email anonymous distinct device store shop session kunde nutzer usuario"
)
AN_ID = "id uid uuid userid"
# An item is a test case, and an epoch is one of several tries on it.
ITEM = "item question problem task doc example =id =sample_id =test_case =prompt =description"
EPOCH = "epoch repeat repetition rep run seed trial sample attempt"
# A segment is a part of one experiment's traffic, so its rows can be added up.
SEGMENT = "device country region platform browser os segment channel source language city hour"
# A column with a name in MEASURE or KIND_OF_AMOUNT says what each row measures. Rows that differ in
# it, such as euros and dollars, may be on different scales.
MEASURE = "metric kpi =measure =variable =statistic kennzahl"
KIND_OF_AMOUNT = "currency =event =event_name =event_type währung devise moneda"
# A column with an ERROR name may mark failed calls. If it holds numbers, it could also be a result,
# such as `error_count`, so it then marks failed calls only if it has a FAILED_CALL name (in a table
# of scores) or is called just `error` (in other tables).
FAILED_CALL = "=error =is_error =has_error =api_error"
ERROR = "error exception =status"
# In a column of ids, these cells stand for an unknown user.
NO_ID = {
    spell(word)
    for word in (*NO_VALUE, "undefined", "unknown", "anonymous", "(not set)", "\\n")
    for spell in (str.lower, str.upper, str.title)
} | {"NaN"}
# In a column of errors, these cells say that the call gave a result.
NO_ERROR = {
    *("0", "0.0", "false", "no", "ok", "200", "success", "succeeded", "completed", "done"),
    *("pass", "passed", "fail", "correct", "incorrect"),
}
# The evaluation tool Inspect grades with these: correct, partial, incorrect and no answer.
GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
# Testing platforms list the users who saw several variants, or none, under these names.
NO_ARM = re.compile(
    r"[$_(]*(multiple|multiple (variants|variations|exposures)|not set|unassigned|\(other)[_)]*",
    re.IGNORECASE,
)
# The name of each month begins with one of these, in the languages of western Europe.
MONTHS = {
    "Jan": "jan ene gen",
    "Feb": "feb fév fev",
    "Mar": "mar mär mrz maa",
    "Apr": "apr avr abr",
    "May": "may mai mag mei maj",
    "Jun": "jun juin giu",
    "Jul": "jul juil lug",
    "Aug": "aug ago aoû",
    "Sep": "sep set",
    "Oct": "oct okt out ott",
    "Nov": "nov",
    "Dec": "dec dez déc dic",
}
ALL = "all alle tous toutes todos todas tutti tutte"
# This pattern matches the name of a row or column that summarises the others. Unlike TOTAL, it
# covers means and spreads. It omits names such as "ensemble", which a candidate in a table of
# scores may well have.
SUMMARY = (
    r"((grand|row|column|overall) )?(totals?|sum|mean|average|avg|overall|median|accuracy|std|sd"
    r"|stdev|gesamt|summe|mittelwert|durchschnitt|moyenne|promedio)( (score|accuracy|correct))?"
)
# In a table of scores, such a column describes the test items, and is no candidate.
ABOUT_AN_ITEM = (
    "=answer =correct_answer =gold =gold_answer =gold_label =label =target =reference =expected "
    "=expected_answer =ground_truth =solution =difficulty =level =length =tokens =n_tokens =seed "
    "=fold =split =topic =category =weight =year"
)
# Arms themselves often have these names, in a cell or as the header of their own column.
ARM_NAME = (
    "control treatment variant variation baseline challenger holdout arm =old =new =test "
    "=a =b =c =d =e =f"
)
# Each of these rating scales is listed from worst to best. Its ratings are worth 1, 2 and 3.
SCALES = [("unfunny", "somewhat funny", "funny"), ("bad", "ok", "good")]
# These patterns match headers such as is_hard, rate_pct and "5 stars".
A_FLAG = re.compile(r"(?:[Ii]s|[Hh]as)(?:[_ ]|(?=[A-Z]))\w+|(?i:\w*flag(?:ged)?)")
PERCENT = re.compile(r"%|pct|percent(?!ile)|prozent", re.IGNORECASE)
STARS = re.compile(r"(?:(?:stars?|ratings?) ?)?(\d{1,2})(?:[ -]?(?:stars?|sterne?|★))?")


@lru_cache(4096)
def role_of(name: str) -> str | None:
    """Return the role that a column's name suggests, or None if the name is unfamiliar."""
    whole = (role for role, listed in ROLES.items() if is_just(name, listed))
    return next(whole, None) or next((r for r, x in ROLES.items() if suggests(name, x)), None)


def suggests(name: str, listed: str) -> bool:
    """Return whether a name matches any entry of a list such as `MONEY`."""
    wholes, parts = _entries(listed)
    words = _words(name)
    singular = [word.removesuffix("s") for word in words]
    pairs = ["_".join(pair) for pair in pairwise(singular)] + ["_".join(x) for x in pairwise(words)]
    return "_".join(words) in wholes or not parts.isdisjoint([*words, *singular, *pairs])


def measure_in(name: str) -> str | None:
    """Return the first word of a name that says what was measured: latency, for latency_sd."""
    words = (word for word in _words(name) if role_of(word) in ("reward", "successes"))
    return next((word.removesuffix("s") for word in words), None)


def is_summary(name: str) -> bool:
    """Return whether a name such as "Grand total" or "Mean:" summarises other rows or columns."""
    return len(name) < 30 and bool(re.fullmatch(SUMMARY, plain(name).rstrip(":.")))


def is_just(name: str, listed: str) -> bool:
    """Return whether the whole name is listed, and not only one of its words."""
    return "_".join(_words(name)) in _entries(listed)[0]


@lru_cache
def _entries(listed: str) -> tuple[set[str], set[str]]:
    """Return a list's entries that can match a whole name, and those that can match a part."""
    entries = _bare(listed).split()
    return {x.removeprefix("=") for x in entries}, {x for x in entries if x[0] != "="}


@lru_cache(4096)
def _words(name: str) -> list[str]:
    """Return the words of a name in lower case: user and id, for both userId and User_ID."""
    return re.findall(r"[^\W_]+|#", _bare(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _bare(text: str) -> str:
    """Return the text in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
