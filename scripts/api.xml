<!-- A JSON API with a key in a header, paged by a cursor. The API is a demo. -->
<WNDL Name="Books by API (demo)">
  <Input Name="key" Default="demo-key"/>
  <Map>
    <Entrance>
      <Edge URL="http://api.demo.localhost/books" Dest="books">
        <Header Name="X-Api-Key" Value="$key"/>
      </Edge>
    </Entrance>
    <Node Name="books">
      <ExtractRule>
        <Records JSON="books">
          <Field Name="title" JSON="title"/>
          <Field Name="author" JSON="author.name"/>
          <Field Name="price" JSON="price"/>
        </Records>
        <Field Name="cursor" JSON="next" Type="Edge"/>
      </ExtractRule>
      <Edge URL="/books?after=${cursor}" Dest="books">
        <Header Name="X-Api-Key" Value="$key"/>
      </Edge>
    </Node>
  </Map>
</WNDL>
