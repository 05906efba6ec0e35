"""The demo's stock. The books are real and out of copyright; prices and codes are made up."""

from __future__ import annotations

from dataclasses import dataclass

_BOOKS = """\
Pride and Prejudice|Jane Austen|1813
Emma|Jane Austen|1815
Persuasion|Jane Austen|1817
The Tenant of Wildfell Hall|Anne Brontë|1848
Jane Eyre|Charlotte Brontë|1847
The Professor|Charlotte Brontë|1857
The Secret Garden|Frances Hodgson Burnett|1911
Through the Looking-Glass|Lewis Carroll|1871
The Hunting of the Snark|Lewis Carroll|1876
The Awakening|Kate Chopin|1899
The Moonstone|Wilkie Collins|1868
The Woman in White|Wilkie Collins|1860
Heart of Darkness|Joseph Conrad|1899
The Secret Agent|Joseph Conrad|1907
The Last of the Mohicans|James Fenimore Cooper|1826
The Red Badge of Courage|Stephen Crane|1895
On the Origin of Species|Charles Darwin|1859
The Voyage of the Beagle|Charles Darwin|1839
Bleak House|Charles Dickens|1853
Great Expectations|Charles Dickens|1861
The Pickwick Papers|Charles Dickens|1837
The Idiot|Fyodor Dostoevsky|1869
The Brothers Karamazov|Fyodor Dostoevsky|1880
The Hound of the Baskervilles|Arthur Conan Doyle|1902
The Lost World|Arthur Conan Doyle|1912
The Sign of the Four|Arthur Conan Doyle|1890
The Three Musketeers|Alexandre Dumas|1844
The Count of Monte Cristo|Alexandre Dumas|1846
Middlemarch|George Eliot|1872
The Mill on the Floss|George Eliot|1860
The Wind in the Willows|Kenneth Grahame|1908
Far from the Madding Crowd|Thomas Hardy|1874
The Return of the Native|Thomas Hardy|1878
The Scarlet Letter|Nathaniel Hawthorne|1850
Les Misérables|Victor Hugo|1862
The Portrait of a Lady|Henry James|1881
The Turn of the Screw|Henry James|1898
The Jungle Book|Rudyard Kipling|1894
The Call of the Wild|Jack London|1903
The Sea-Wolf|Jack London|1904
Moby-Dick|Herman Melville|1851
Frankenstein|Mary Shelley|1818
The Last Man|Mary Shelley|1826
Treasure Island|Robert Louis Stevenson|1883
Dracula|Bram Stoker|1897
War and Peace|Leo Tolstoy|1869
The Warden|Anthony Trollope|1855
The Adventures of Tom Sawyer|Mark Twain|1876
The Prince and the Pauper|Mark Twain|1881
Around the World in Eighty Days|Jules Verne|1872
The Mysterious Island|Jules Verne|1875
The Time Machine|H. G. Wells|1895
The War of the Worlds|H. G. Wells|1898
The Invisible Man|H. G. Wells|1897
The House of Mirth|Edith Wharton|1905
The Age of Innocence|Edith Wharton|1920
The Picture of Dorian Gray|Oscar Wilde|1890
紅樓夢|曹雪芹|1791"""


@dataclass(frozen=True, slots=True)
class Book:
    number: int
    title: str
    author: str
    year: int

    @property
    def code(self) -> str:
        return f"DEMO-{1000 + self.number}"

    @property
    def cents(self) -> int:
        return 599 + self.number * 37 % 14 * 100

    @property
    def outlet_cents(self) -> int | None:
        """The outlet stocks two books in three."""
        return self.cents - 250 + self.number % 5 * 90 if self.number % 3 else None

    @property
    def copies(self) -> int:
        return self.number * 7 % 12


def _read(number: int, line: str) -> Book:
    title, author, year = line.split("|")
    return Book(number, title, author, int(year))


BOOKS = {number: _read(number, line) for number, line in enumerate(_BOOKS.splitlines(), 1)}


def search(keyword: str) -> list[Book]:
    words = keyword.casefold().split()
    return [
        book for book in BOOKS.values() if all(w in f"{book.title} {book.author}".casefold() for w in words)
    ]


def dollars(cents: int) -> str:
    return f"${cents // 100}.{cents % 100:02}"
