"""Labels of common Wikidata properties, units and items (CC0), for exports that omit them."""

_ENTRIES = (
    "P6 head of government; P17 country; P19 place of birth; P20 place of death; "
    "P21 sex or gender; P22 father; P25 mother; P26 spouse; P27 country of citizenship; "
    "P30 continent; P31 instance of; P35 head of state; P36 capital; P37 official language; "
    "P38 currency; P39 position held; P40 child; P47 shares border with; P50 author; "
    "P54 member of sports team; P57 director; P69 educated at; P84 architect; P86 composer; "
    "P101 field of work; P102 member of political party; P106 occupation; P108 employer; "
    "P112 founded by; P119 place of burial; P123 publisher; P127 owned by; "
    "P131 located in the administrative territorial entity; P136 genre; P138 named after; "
    "P155 follows; P156 followed by; P159 headquarters location; P161 cast member; "
    "P166 award received; P169 chief executive officer; P170 creator; P171 parent taxon; "
    "P175 performer; P176 manufacturer; P178 developer; P225 taxon name; P276 location; "
    "P279 subclass of; P361 part of; P407 language of work or name; P452 industry; "
    "P459 determination method; P463 member of; P495 country of origin; P512 academic degree; "
    "P518 applies to part; P527 has part; P569 date of birth; P570 date of death; P571 inception; "
    "P577 publication date; P580 start time; P582 end time; P585 point in time; "
    "P625 coordinate location; P641 sport; P734 family name; P735 given name; "
    "P749 parent organization; P800 notable work; P856 official website; P921 main subject; "
    "P1082 population; P1128 employees; P1365 replaces; P1366 replaced by; P1448 official name; "
    "P1476 title; P1480 sourcing circumstances; P1545 series ordinal; P2043 length; "
    "P2044 elevation above sea level; P2046 area; P2047 duration; P2048 height; P2049 width; "
    "P2067 mass; P2139 total revenue; P3373 sibling; Q573 day; Q577 year; Q4916 euro; "
    "Q4917 United States dollar; Q7727 minute; Q11229 percent; Q11570 kilogram; Q11573 metre; "
    "Q11574 second; Q25224 pound sterling; Q25235 hour; Q25343 square metre; Q35852 hectare; "
    "Q41803 gram; Q174728 centimetre; Q174789 millimetre; Q712226 square kilometre; "
    "Q828224 kilometre; Q3710 foot; Q5 human; Q6581072 female; Q6581097 male; "
)

LABELS = dict(entry.split(maxsplit=1) for entry in _ENTRIES.split(";") if entry.strip())
"""The English label of each id."""

BOOKKEEPING_PROPERTIES = frozenset(
    "P301 P373 P910 P935 P971 P1151 P1204 P1343 P1423 P1424 P1464 P1465 P1472 P1612 "
    "P1754 P1791 P1792 P2959 P4224 P5008 P5125 P6104 P7084 P7452 P7867 P8989".split()
)
"""Properties about Wikimedia's own categories, templates, projects and sources."""
