<!-- Two shops in one table, with their dollar prices times a rate from a third site. All three are demos. -->
<WNDL Name="Prices in NT$ (demo shops)">
  <Map>
    <Entrance>
      <Edge ID="shop" URL="http://books.demo.localhost/books" Dest="books"/>
      <Edge ID="outlet" URL="http://outlet.demo.localhost/" Dest="offers"/>
      <Edge ID="bank" URL="http://api.demo.localhost/rates" Dest="rates"/>
    </Entrance>
    <Node Name="books">
      <ExtractRule>
        <Records CSS="article.book">
          <Field Name="title" CSS="h3"/>
          <Field Name="price" CSS=".price" As="Number"/>
        </Records>
      </ExtractRule>
    </Node>
    <Node Name="offers">
      <ExtractRule>
        <Records CSS="#offers tr">
          <Field Name="title" Column="Book"/>
          <Field Name="price" Column="Our price" As="Number"/>
        </Records>
      </ExtractRule>
    </Node>
    <Node Name="rates">
      <ExtractRule><Field Name="rate" JSON="rates.TWD"/></ExtractRule>
    </Node>
  </Map>
  <Program>
    <Session Name="prices">
      <VarDeclr>
        <SessionVar Name="Merchant"/>
        <SessionVar Name="Title"/>
        <SessionVar Name="NTD" Label="Price (NT$)"/>
        <SessionVar Name="usd" Type="Tmp"/>
        <SessionVar Name="rate" Type="Tmp"/>
      </VarDeclr>
      <Access>
        <Episode Name="shop">
          <Set Name="Merchant" Value="Bookshop"/>
          <Request Edge="shop">
            <VarBind Name="title" Value="$Title"/>
            <VarBind Name="price" Value="$usd"/>
          </Request>
        </Episode>
        <Episode Name="outlet">
          <Set Name="Merchant" Value="Outlet"/>
          <Request Edge="outlet">
            <VarBind Name="title" Value="$Title"/>
            <VarBind Name="price" Value="$usd"/>
          </Request>
        </Episode>
        <Episode Name="convert">
          <Dependency><DependOn Name="shop"/><DependOn Name="outlet"/></Dependency>
          <Where Test="$usd &lt; 10"/>
          <Request Edge="bank"><VarBind Name="rate" Value="$rate"/></Request>
          <Set Name="NTD" Expr="$usd * $rate"/>
        </Episode>
      </Access>
    </Session>
  </Program>
</WNDL>
