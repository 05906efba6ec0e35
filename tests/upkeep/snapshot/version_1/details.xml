<!-- From a list to each book's own page, over all the pages of the list. The shop is a demo. -->
<WNDL Name="Book details (demo shop)">
  <Map>
    <Entrance>
      <Edge URL="http://books.demo.localhost/books" Dest="list"/>
    </Entrance>
    <Node Name="list">
      <ExtractRule>
        <Records CSS="article.book">
          <Field Name="title" CSS="h3"/>
          <Field Name="url" CSS="h3 a::attr(href)"/>
        </Records>
        <Field Name="next" CSS="a[rel=next]" Type="Edge"/>
      </ExtractRule>
      <Edge URL="$url" Dest="book"/>
      <Edge URL="$next" Dest="list"/>
    </Node>
    <Node Name="book">
      <ExtractRule>
        <Field Name="code" XPath="//tr[th='Code']/td"/>
        <Field Name="stock" XPath="//tr[th='Stock']/td"/>
      </ExtractRule>
    </Node>
  </Map>
</WNDL>
